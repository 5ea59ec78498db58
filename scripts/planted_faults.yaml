every epoch has the same order:
  experiment: fcos
  stage: batch
  file: engine/batches.py
  right: '[batches.seed, _ORDER, epoch]'
  wrong: '[batches.seed, _ORDER, 0]'
an image is augmented alike in every epoch:
  experiment: yolov5s
  stage: batch
  file: engine/batches.py
  right: _AUGMENTATION, epoch, index]
  wrong: _AUGMENTATION, 0, index]
rotation fills its corners with black:
  experiment: dlmfcos
  stage: batch
  file: engine/transforms.py
  right: ', fillcolor=FILL)'
  wrong: )
scenes are shrunk without antialiasing:
  experiment: yolo-faster
  stage: batch
  file: data/tiling.py
  right: Image.Resampling.BICUBIC
  wrong: Image.Resampling.NEAREST
the vertical flip forgets the angle:
  experiment: yolov5s
  stage: targets
  file: engine/transforms.py
  right: self.corners * (1, -1) + (0, image.height)
  wrong: self.corners - self.corners.mean(1, keepdims=True) * (0, 2) + (0, image.height)
width and height swapped in the centre of rotation:
  experiment: fcos-coco
  stage: targets
  file: engine/transforms.py
  right: np.array(image.size) / 2
  wrong: np.array(image.size[::-1]) / 2
VOC boxes keep their one-based origin:
  experiment: fcos
  stage: targets
  file: data/voc.py
  right: outline(xmin - 1, ymin - 1, xmax, ymax)
  wrong: outline(xmin, ymin, xmax, ymax)
centre sampling uses the stride of the level below:
  experiment: dlmfcos
  stage: targets
  file: models/fcos/assigner.py
  right: predictions.strides[:, None]
  wrong: (predictions.strides[:, None] / 2).clamp(min=8)
the largest box wins a contested location:
  experiment: fcos-coco
  stage: targets
  file: models/fcos/assigner.py
  right: half_x * half_y, torch.inf
  wrong: -half_x * half_y, torch.inf
a contested location serves every object:
  experiment: yolo-faster
  stage: targets
  file: models/yolo/assigner.py
  right: chosen &= iou >= spread(
  wrong: chosen &= iou <= spread(
cell centres shift by half a pixel:
  experiment: fcos
  stage: targets
  file: models/fcos/predictions.py
  right: + 0.5) * strides[:, None],
  wrong: + 0.5) * strides[:, None] - 0.5,
the angle's loss weight also scales the IoU:
  experiment: yolov5s
  stage: loss
  file: models/yolo/loss.py
  right: (self.angle_weight * angle + 1 - iou)
  wrong: self.angle_weight * (angle + 1 - iou)
cut objects are taught as background:
  experiment: yolov5s-rotation-aware
  stage: loss
  file: models/yolo/rotation_aware.py
  right: log_rest * taught[:, None]
  wrong: log_rest
GIoU's penalty is divided by the union:
  experiment: dlmfcos
  stage: loss
  file: models/fcos/loss.py
  right: (enclosing - union) / enclosing
  wrong: (enclosing - union) / union
ProbIoU's cross term has the wrong sign:
  experiment: yolov5s-rotation-aware
  stage: loss
  file: models/yolo/iou.py
  right: '- 2 * c * along * across'
  wrong: + 2 * c * along * across
all levels share the first level's scale:
  experiment: fcos
  stage: update
  file: models/fcos/heads.py
  right: self.level_scales[level]
  wrong: self.level_scales[0]
frozen batch norm's scale and shift are thawed:
  experiment: fcos
  stage: update
  file: models/backbones.py
  right: '[] if spec.batch_norm == "trained" else norms'
  wrong: norms if spec.batch_norm == "frozen" else []
the warm-up is dropped:
  experiment: yolo-faster
  stage: update
  file: engine/optimiser.py
  right: (step + 1) / (recipe.warmup_steps + 1)
  wrong: max(step + 1, recipe.warmup_steps + 1)
the second drop of the rate is lost:
  experiment: fcos-coco
  stage: update
  file: engine/optimiser.py
  right: sum(step >= drop
  wrong: any(step >= drop
the weight average leaves out batch-norm statistics:
  experiment: yolov5s
  stage: update
  file: engine/ema.py
  right: if each.is_floating_point()}
  wrong: if name.endswith(("weight", "bias"))}
gradients are clipped by their largest element:
  experiment: yolov5s-rotation-aware
  stage: update
  file: engine/loop.py
  right: limit, foreach=True
  wrong: limit, math.inf, foreach=True
NMS across classes:
  experiment: yolo-faster
  stage: detections
  file: models/detector.py
  right: candidates.labels.cpu().numpy()
  wrong: candidates.labels.cpu().numpy() * 0
the cap on detections comes before NMS:
  experiment: fcos-coco
  stage: detections
  file: models/detector.py
  right: 'best[: inference.max_candidates]'
  wrong: 'best[: inference.max_detections or inference.max_candidates]'
oriented detections are clipped to their tile:
  experiment: yolov5s
  stage: detections
  file: engine/predict.py
  right: 'if not model.oriented:'
  wrong: 'if len(corners):'
merging tiles suppresses across neighbouring scenes and classes:
  experiment: yolov5s
  stage: score
  file: scoring/merge.py
  right: detections.label * len(scenes) + scene
  wrong: detections.label + scene
ignored objects count among those to be found:
  experiment: fcos
  stage: score
  file: scoring/pascal.py
  right: truth.objects[~ignored]
  wrong: truth.objects[~truth.objects.crowd]
a recall exactly on a level misses it:
  experiment: dlmfcos
  stage: score
  file: scoring/matches.py
  right: np.searchsorted(recall, levels)
  wrong: np.searchsorted(recall, levels, "right")
a crowd absorbs only one detection:
  experiment: fcos-coco
  stage: score
  file: scoring/coco_matcher.py
  right: won * ~crowd[columns]
  wrong: won
one landscape image turns a portrait batch on its side:
  experiment: fcos-coco
  stage: batch
  file: engine/batches.py
  right: self.portrait[indices].mean() > 0.5
  wrong: self.portrait[indices].all()
scenes smaller than a tile are enlarged to fill it:
  experiment: yolov5s
  stage: batch
  file: engine/transforms.py
  right: factor = min(factor, 1)
  wrong: factor = min(factor, long / max(size))
crowd regions are taught as single objects:
  experiment: fcos-coco
  stage: targets
  file: engine/batches.py
  right: objects[~(objects.crowd | skipped)]
  wrong: objects[~skipped]
a cut object's visible share is measured on horizontal envelopes:
  experiment: yolov5s-rotation-aware
  stage: targets
  file: data/tiling.py
  right: part.area / whole.area
  wrong: part.envelope.area / whole.envelope.area
an image without positives adds one to the divisor:
  experiment: dlmfcos
  stage: loss
  file: models/fcos/loss.py
  right: positive.sum().clamp(min=1)
  wrong: positive.sum(dim=1).clamp(min=1).sum()
the focal term for absence treats soft targets as hard:
  experiment: yolo-faster
  stage: loss
  file: models/yolo/loss.py
  right: (1 - focal.alpha) * (1 - truth)
  wrong: (1 - focal.alpha) * (truth < 1)
training goes on from the averaged weights after each evaluation:
  experiment: yolov5s
  stage: update
  file: engine/ema.py
  right: 'own = {name: each.clone()'
  wrong: 'own = {name: each.detach()'
weight decay is lost under SGD:
  experiment: fcos
  stage: update
  file: engine/optimiser.py
  right: momentum=recipe.momentum, weight_decay=decay,
  wrong: momentum=recipe.momentum,
detections are clipped to the last pixel's index:
  experiment: dlmfcos
  stage: detections
  file: engine/predict.py
  right: corners.clip(0, images.size[index])
  wrong: corners.clip(0, images.size[index] - 1)
oriented NMS reads angles anticlockwise:
  experiment: yolov5s-rotation-aware
  stage: detections
  file: models/detector.py
  right: box_corners(sides)
  wrong: box_corners(sides * (1, 1, 1, 1, -1))
COCO's size ranges go by the box and not the mask:
  experiment: fcos-coco
  stage: score
  file: scoring/coco.py
  right: outside_ranges(objects.area)
  wrong: outside_ranges(np.ptp(objects.corners, axis=1).prod(axis=1))
a class that is never found stays out of the mean:
  experiment: yolo-faster
  stage: score
  file: scoring/matches.py
  right: values[~np.isnan(values)]
  wrong: values[values > 0] if np.any(values > 0) else values[~np.isnan(values)]
