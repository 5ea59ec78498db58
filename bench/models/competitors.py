"""torchvision's SSD300, RetinaNet and Faster R-CNN, behind the interface of our own detectors."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import vgg16
from torchvision.models.detection import FasterRCNN, RetinaNet
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator
from torchvision.models.detection.ssd import SSD, SSDFeatureExtractorVGG
from torchvision.ops import box_convert
from torchvision.ops import feature_pyramid_network as fpn

from bench.models.anchor_matching import IGNORE_INDEX, proposal_targets, retinanet_losses
from bench.models.backbones import TimmBackbone, load_imagenet
from bench.models.detector import PADDING_LABEL, Candidates, Detector, Losses, Targets
from bench.spec.experiment import Inference
from bench.spec.models import TorchvisionSpec

_WIDTH = 256
_AS_GIVEN = {"image_mean": [0, 0, 0], "image_std": [1, 1, 1]}  # we normalise, as for every model
_FIND_NOTHING = Inference(score_threshold=1, max_candidates=1, nms_iou=1, max_detections=1)


class Competitor(Detector):
    def __init__(self, network: Any, parts: dict[str, list[nn.Module]], first_label: int) -> None:
        """`first_label` is 1 where the network keeps 0 for the background."""
        super().__init__()
        self.network, self._parts, self.first_label = network, parts, first_label

    def forward(self, images: Tensor) -> list[Tensor]:
        """The network, for counting and timing: no box passes, so that its NMS has no work."""
        return [found.scores for found in self.detect(images, _FIND_NOTHING)]

    def parts(self) -> dict[str, list[nn.Module]]:
        return self._parts

    def losses(self, images: Tensor, targets: Targets) -> Losses:
        numbers = torch.where(targets.labels >= 0, targets.labels + self.first_label, IGNORE_INDEX)
        present = targets.labels != PADDING_LABEL
        listed = [
            {
                "boxes": box_convert(boxes[real, :4], "cxcywh", "xyxy").to(images.device),
                "labels": labels[real].to(images.device),
            }
            for boxes, labels, real in zip(targets.boxes, numbers, present, strict=True)
        ]
        means = self.network(list(self.normalised(images)), listed)
        return Losses({name: mean * len(images) for name, mean in means.items()}, len(images))

    def detect(self, images: Tensor, inference: Inference) -> list[Candidates]:
        last_stage = getattr(self.network, "roi_heads", self.network)
        last_stage.score_thresh = inference.score_threshold
        last_stage.topk_candidates = inference.max_candidates
        last_stage.nms_thresh = inference.nms_iou
        last_stage.detections_per_img = inference.max_detections
        return [
            Candidates(
                F.pad(box_convert(found["boxes"], "xyxy", "cxcywh"), (0, 1)),
                found["scores"],
                found["labels"] - self.first_label,
            )
            for found in self.network(list(self.normalised(images)))
        ]


class _ResNetPyramid(nn.Module):
    out_channels = _WIDTH

    def __init__(self, resnet: TimmBackbone, extra_levels: nn.Module) -> None:
        super().__init__()
        self.resnet = resnet
        self.pyramid = fpn.FeaturePyramidNetwork(resnet.channels, _WIDTH, extra_levels)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return self.pyramid({str(n): level for n, level in enumerate(self.resnet(images))})


def build_competitor(spec: TorchvisionSpec, classes: int, weights: Path | None) -> Competitor:
    if spec.detector == "ssd300":
        return _ssd300(classes, weights)
    two_stage = spec.detector == "faster-rcnn"
    resnet = TimmBackbone(spec.backbone, weights, levels=4 if two_stage else 3)
    if two_stage:
        body = _ResNetPyramid(resnet, fpn.LastLevelMaxPool())
        network = FasterRCNN(body, classes + 1, **_AS_GIVEN)
        network.rpn.assign_targets_to_anchors = partial(proposal_targets, network.rpn)
        head = [network.rpn, network.roi_heads]
    else:
        p6_inputs = resnet.channels[-1] if spec.p6_from == "c5" else _WIDTH
        body = _ResNetPyramid(resnet, fpn.LastLevelP6P7(p6_inputs, _WIDTH))
        network = RetinaNet(body, classes, **_AS_GIVEN)
        network.compute_loss = partial(retinanet_losses, network)
        head = [network.head]
    network.transform.resize = _unresized
    parts = {"backbone": [resnet], "neck": [body.pyramid], "head": head}
    return Competitor(network, parts, first_label=int(two_stage))


def _ssd300(classes: int, weights: Path | None) -> Competitor:
    """It brings any input to 300 x 300 itself, and its boxes back."""
    vgg = nn.ModuleDict({"features": vgg16().features})
    if weights:
        load_imagenet(vgg, weights)
    body = SSDFeatureExtractorVGG(vgg["features"], highres=False)
    boxes = DefaultBoxGenerator(  # those of torchvision's ssd300_vgg16
        [[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        scales=[0.07, 0.15, 0.33, 0.51, 0.69, 0.87, 1.05],
        steps=[8, 16, 32, 64, 100, 300],
    )
    network = SSD(body, boxes, (300, 300), classes + 1, **_AS_GIVEN)
    parts = {"backbone": [body], "neck": [], "head": [network.head]}
    return Competitor(network, parts, first_label=1)


def _unresized(image: Tensor, target: Any) -> tuple[Tensor, Any]:
    return image, target
