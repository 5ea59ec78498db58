short_title: YOLO-Faster
title: "YOLO-Faster: An efficient remote sensing object detection method based on AMFFN"
gpu: RTX 3090
protocols:
  dota: &plausible [tiles-all-point, scenes-11-point]
  dota2: *plausible
operations: {flops_per_mac: 1, input: [640, 640]}
headline: {baseline: yolov5s, experiment: yolo-faster}

experiments:
  yolov5s:
    data: dota
    model:
      family: yolo
      backbone: cspdarknet
      neck: pan
      head: coupled
      width: 32
      cspdarknet_depths: [1, 3, 3, 1]
      fasternet_depths: [1, 2, 8, 2]
      anchors: none
      angle: vector
      positives: 6
      iou_axes: object
      angle_weight: 0.25
      focal: {alpha: 0.75, gamma: 2}
      loss_weights: [4, 10, 7]
    input: {size: [1024, 1024], fit: pad}
    recipe: &recipe
      batch: 8
      epochs: 300
      optimiser: adam
      learning_rate: 0.00025
      warmup_steps: 1000
      cosine_from: 0.5
      max_gradient_norm: 10
      ema_decay: 0.9999
      batch_norm_momentum: 0.03
      train_on_difficult: true
      augmentation: {horizontal_flip: 0.5, vertical_flip: 0.5}
    inference: {score_threshold: 0.01, max_candidates: 20000, nms_iou: 0.1, max_detections: null}

  yolov5s-fasternet: {parent: yolov5s, model: {backbone: fasternet}}
  yolov5s-fasternet-amffn: {parent: yolov5s-fasternet, model: {neck: amffn}}
  yolo-faster: {parent: yolov5s-fasternet-amffn, model: {head: decoupled}}

  # Our control: yolov5s with a loss that Eq. 6 forbids, to show what that equation costs.
  yolov5s-rotation-aware:
    parent: yolov5s
    model: {loss: rotation-aware, positives: 10, angle_weight: 0.3, loss_weights: [10, 50, 10]}

  yolo-faster-dota2: {parent: yolo-faster, data: dota2}

  # The competitors that torchvision builds, with the recipe of the paper's own models.
  faster-rcnn-dota:
    on_request: true
    data: dota
    model:
      family: torchvision
      detector: faster-rcnn
      backbone: {name: resnet50.tv_in1k, pretrained: true, frozen_stages: 2, batch_norm: frozen}
    input: {size: [1024, 1024], fit: pad}
    recipe: *recipe
    inference: &inference
      {score_threshold: 0.05, max_candidates: 2000, nms_iou: 0.5, max_detections: null}

  retinanet-dota: {parent: faster-rcnn-dota, on_request: true, model: {detector: retinanet}}
  ssd300-dota:
    parent: faster-rcnn-dota
    on_request: true
    model: {detector: ssd300, backbone: {name: vgg16.tv_in1k}}
    input: {size: [300, 300], fit: stretch, multiple: 1}
  faster-rcnn-dota2: {parent: faster-rcnn-dota, on_request: true, data: dota2}
  retinanet-dota2: {parent: retinanet-dota, on_request: true, data: dota2}

  # The competitors that are only counted, at Table 4's input. Recipe and inference go unused.
  yolov3-dota: &counted
    on_request: true
    data: dota
    model: {family: counted, network: yolov3}
    input: {size: [640, 640], fit: pad}
    recipe: *recipe
    inference: *inference
  yolov4-dota: {<<: *counted, model: {family: counted, network: yolov4}}
  oriented-rcnn-dota2: {<<: *counted, data: dota2, model: {family: counted, network: oriented-rcnn}}

tables:
  - number: 1
    subject: Hardware and software
    columns:
      - {heading: Configuration}
      - {heading: Version, experiment: yolo-faster}
    rows:
      - {setting: cpu, cells: [CPU, 15 vCPU AMD EPYC 7543 32-Core Processor]}
      - {setting: gpu, cells: [GPU, RTX 3090(24GB)]}
      - {setting: system, cells: [Operation system, Ubuntu 20.04]}
      - {setting: python, cells: [Language, Python 3.8]}
      - {setting: torch, cells: [Deep learning framework, Pytorch 1.11.0]}

  - number: 2
    subject: Detectors on DOTA 1.0
    columns:
      - {heading: Method}
      - {heading: Plane, metric: "ap:plane"}
      - {heading: Baseball court, metric: "ap:baseball-diamond"}
      - {heading: Bridge, metric: "ap:bridge"}
      - {heading: Ground track field, metric: "ap:ground-track-field"}
      - {heading: Small vehicle, metric: "ap:small-vehicle"}
      - {heading: Large vehicle, metric: "ap:large-vehicle"}
      - {heading: Ship, metric: "ap:ship"}
      - {heading: Tennis court, metric: "ap:tennis-court"}
      - {heading: Basketball court, metric: "ap:basketball-court"}
      - {heading: Storage tank, metric: "ap:storage-tank"}
      - {heading: Soccer ball field, metric: "ap:soccer-ball-field"}
      - {heading: Roundabout, metric: "ap:roundabout"}
      - {heading: Harbor, metric: "ap:harbor"}
      - {heading: Swimming pool, metric: "ap:swimming-pool"}
      - {heading: Helicopter, metric: "ap:helicopter"}
      - {heading: mAP (%), metric: map}
      - {heading: FPS, metric: fps}
    rows:
      - experiment: ssd300-dota
        cells: [SSD, "80.9", "70.3", "18.2", "68.7", "22", "58.4", "34.6", "88", "61.2", "23.5", "65.3", "32.5", "70.8", "38.4", "53.5", "52.4", "38"]
      - experiment: faster-rcnn-dota
        cells: [Faster-RCNN, "74.7", "66.4", "14", "63.7", "8.8", "38", "13.2", "84.6", "53.2", "17.4", "57.3", "28.2", "56.3", "25.7", "27.8", "42", "8"]
      - experiment: retinanet-dota
        cells: [RetinaNet, "86.2", "79.6", "26", "68.9", "29.7", "62", "50.7", "94.3", "67.5", "29.2", "66.9", "55.2", "70.8", "69.7", "66.7", "61.6", "15"]
      - experiment: yolov3-dota
        cells: [YOLOv3, "90.5", "53", "27.2", "47.7", "68.3", "69.9", "82.7", "94.3", "52.8", "60.7", "50.7", "31.6", "77.8", "78.6", "82", "64.5", "18"]
      - experiment: yolov4-dota
        cells: [YOLOv4, "94.2", "77.1", "42.1", "42.8", "70.8", "71.1", "88.3", "94.6", "55.9", "68.5", "42.9", "38.7", "81.9", "74", "83.8", "68.4", "17"]
      - experiment: yolov5s
        cells: [YOLOv5s, "91.5", "73.4", "43.9", "63.6", "63", "84.9", "87", "93", "63.6", "66.9", "51.3", "59.2", "83", "61", "56.9", "69.5", "38"]
      - why_quoted: >-
          Its authors' repository has only large models, with different heads, and this paper gives
          neither the layers of a small one nor a count.
        cells: [TPH-YOLOv5s, "91.8", "77.7", "49.5", "68.1", "66.6", "84.7", "87.2", "93.7", "64.7", "69.7", "53.1", "62.7", "84.1", "63.3", "53.9", "71.4", "18"]
      - experiment: yolo-faster
        cells: [YOLO-Faster, "89.6", "73.9", "45.6", "77.1", "75.4", "85.8", "88.5", "90.3", "68.7", "71.8", "57.5", "57.1", "74.9", "57.9", "55.4", "71.4", "38"]

  - number: 3
    subject: Detectors on DOTA 2.0
    columns:
      - {heading: Method}
      - {heading: Backbone}
      - {heading: mAP (%), metric: map}
    rows:
      - experiment: faster-rcnn-dota2
        cells: [Faster-RCNN, FasterNet, "47.3"]
      - experiment: retinanet-dota2
        cells: [RetinaNet, ResNet50, "46.7"]
      - why_quoted: >-
          The paper does not say how this FCOS predicts an angle, if it does, and prints no count.
        cells: [FCOS, ResNet50, "48.5"]
      - why_quoted: The manual's worked example builds ATSS, and fills this row when it is run.
        cells: [ATSS, ResNet50, "49.6"]
      - experiment: oriented-rcnn-dota2
        cells: [Oriented RCNN, ResNet50, "52.3"]
      - experiment: yolo-faster-dota2
        cells: [YOLO-Faster, ResNet50, "50.6"]

  - number: 4
    subject: Size and speed
    note: Under our reading, no single unit and input size gives both of the last two GFLOPs figures.
    columns:
      - {heading: Method}
      - {heading: Params (M), metric: params}
      - {heading: GFLOPs, metric: flops}
      - {heading: FPS, metric: fps}
    rows:
      - experiment: faster-rcnn-dota
        cells: [Faster-RCNN, "41.4", "255.1", "8"]
      - experiment: retinanet-dota
        cells: [RetinaNet, "36.4", "84.4", "15"]
      - experiment: yolov3-dota
        cells: [YOLOv3, "61.5", "193.8", "18"]
      - experiment: yolov4-dota
        cells: [YOLOv4, "52.5", "119.8", "17"]
      - experiment: yolov5s
        cells: [YOLOv5s, "7.1", "48.0", "38"]
      - experiment: yolo-faster
        cells: [YOLO-Faster(Ours), "15.3", "19.7", "38"]

  - number: 5
    subject: Adding each module in turn
    columns:
      - {heading: FasterNet}
      - {heading: AMFFN}
      - {heading: Decouple Head}
      - {heading: mAP (%), metric: map}
    rows:
      - experiment: yolov5s
        label: YOLOv5s
        cells: ["-", "-", "-", "69.5"]
      - experiment: yolov5s-fasternet
        label: YOLOv5s + FasterNet
        cells: [√, "-", "-", "70.6"]
      - experiment: yolov5s-fasternet-amffn
        label: YOLOv5s + FasterNet + AMFFN
        cells: [√, √, "-", "71.0"]
      - experiment: yolo-faster
        label: YOLO-Faster
        cells: [√, √, √, "71.4"]

claims:
  dota-map:
    text: YOLO-Faster is 1.9 points more accurate than YOLOv5s.
    where: Quantitative analysis and Conclusions
    <<: &against-yolov5s {experiment: yolo-faster, baseline: yolov5s}
    table: 2
    metric: map
    printed: "+1.9"
  fasternet:
    text: FasterNet adds 1.1 points.
    <<: &ablation {where: Ablation study, table: 5, metric: map}
    experiment: yolov5s-fasternet
    baseline: yolov5s
    printed: "+1.1"
  amffn:
    text: AMFFN adds 0.4 points.
    <<: *ablation
    experiment: yolov5s-fasternet-amffn
    baseline: yolov5s-fasternet
    printed: "+0.4"
  decoupled-head:
    text: The decoupled head adds 0.4 points.
    <<: *ablation
    where: Table 5
    experiment: yolo-faster
    baseline: yolov5s-fasternet-amffn
    printed: "+0.4"

  params:
    text: YOLO-Faster has fewer parameters than YOLOv5s.
    where: Quantitative analysis
    <<: *against-yolov5s
    table: 4
    metric: params
    says: lower
  flops:
    text: YOLO-Faster needs 19.7 GFLOPs, against YOLOv5s's 48.0.
    where: Table 4
    <<: *against-yolov5s
    table: 4
    metric: flops
    printed: "-59.0"
  fasternet-params:
    text: Putting FasterNet in place of YOLOv5s's backbone cuts the parameters.
    <<: &lighter-backbone
      {where: Quantitative analysis, table: 4, experiment: yolov5s-fasternet, baseline: yolov5s}
    metric: params
    says: lower
  fasternet-flops:
    text: Putting FasterNet in place of YOLOv5s's backbone cuts the operations.
    <<: *lighter-backbone
    metric: flops
    says: lower
  fps:
    text: YOLO-Faster runs as fast as YOLOv5s.
    where: Table 4 and Conclusions
    <<: *against-yolov5s
    table: 4
    metric: fps
    printed: "0"
    margin: 10 # percent; the prose says "comparable" and "at a similar level"

statements:
  - {where: Abstract, table: 2, metric: map, row: yolo-faster, printed: "71.4"}
  - {where: Abstract, table: 2, metric: fps, row: yolo-faster, printed: "38"}
  - {where: Quantitative analysis, table: 2, metric: fps, row: yolo-faster, against: TPH-YOLOv5s, printed: "+20"}
  - {where: Ablation study, table: 5, metric: map, row: yolov5s-fasternet, printed: "70.6"}
  - {where: Ablation study, table: 5, metric: map, row: yolov5s-fasternet-amffn, printed: "71.0"}
  - {where: Ablation study, table: 5, metric: map, row: yolo-faster, printed: "71.3"}

notes:
  - where: Table 2
    text: >-
      Ground track field (+13.5) and small vehicle (+12.4) supply 25.9 of the 27.3 points by which
      the class scores exceed YOLOv5s's. Six classes fall, harbor by 8.1. By the class means, the
      gain is 1.8, and TPH-YOLOv5s (71.39) is ahead of YOLO-Faster (71.30).
  - where: Table 2
    text: It does not say whether oriented or horizontal boxes are scored, and no figure has a repeat.
  - where: Table 3
    text: >-
      Faster-RCNN is listed with FasterNet and YOLO-Faster with ResNet50, which look swapped. No
      split, tiling or schedule is given for DOTA 2.0.
  - where: Table 4
    text: >-
      It gives no unit or input size for its GFLOPs. Under our reading of the models, its rows do
      not follow one convention: see the measured figures under it.
  - where: Dataset
    text: >-
      DOTA's test labels are not public. Others report exactly 5,297 tiles for its val split, cut at
      1024 with an overlap of 200, and 15,749 for train, where the paper has 19,472. The images are
      said to be 4000 × 4000; DOTA's vary in size.
  - where: Implementation details and Table 1
    text: >-
      PyTorch is 1.10 in the prose and 1.11.0 in Table 1, which carries Table 2's caption. No number
      of epochs is given.
  - where: Equations 3, 5 and 6
    text: >-
      In Eq. 3, r = 4 is called a proportion and is used as its inverse. Eq. 5 omits the product with
      the input that the prose describes. Eq. 6 has no background term for the confidence and no
      values for its lambdas, and its IoU term stands outside the object indicator.
  - where: Figure 12
    text: It is described as showing AMFFN without FasterNet, a row that Table 5 lacks.

readings:
  - topic: The unit of its GFLOPs
    paper_says: GFLOPs, with no unit or tool.
    choice: Multiply-accumulates, under which a model of this description can reach the printed 19.7.
    basis: fitted
    experiments: &in-table-4
      [yolov5s, yolov5s-fasternet, yolov5s-fasternet-amffn, yolo-faster, yolo-faster-dota2,
       faster-rcnn-dota, retinanet-dota, yolov3-dota, yolov4-dota]
    affects: [flops]
    fitted_to: [flops]
    alternatives:
      twice:
        text: twice the multiply-accumulates
        source: YOLOv5's summary
        operations: {flops_per_mac: 2}
  - topic: The input of its GFLOPs
    paper_says: Nothing. It trains on 1024 x 1024.
    choice: >-
      640 x 640, which the printed 19.7 needs. Every model that trains is also counted at the
      1024 x 1024 that it runs on.
    basis: fitted
    experiments: *in-table-4
    affects: [flops]
    fitted_to: [flops]
    alternatives:
      at-1024: {text: 1024 x 1024, source: the paper's crops, operations: {input: [1024, 1024]}}
      at-800x1280:
        text: 800 x 1280
        source: the default of MMDetection's counter
        operations: {input: [800, 1280]}
  - topic: YOLOv5s
    paper_says: Its backbone has Focus slices, residual blocks and spatial pyramid pooling.
    choice: That generation, with C3 blocks, widths 32 to 512 and repeats 1, 3, 3, 1.
    basis: borrowed
    affects: &everything [params, flops, accuracy]
  - topic: FasterNet's size
    paper_says: FasterNet, with no variant.
    choice: T1 (widths 64 to 512, depths 1, 2, 8, 2), whose last three widths are YOLOv5s's.
    basis: fitted
    experiments: &with-fasternet
      [yolov5s-fasternet, yolov5s-fasternet-amffn, yolo-faster, yolo-faster-dota2]
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      t0: {text: T0, source: FasterNet, model: {fasternet: {size: t0}}}
      t2: {text: T2's widths, source: FasterNet, model: {fasternet: {size: t2}}}
  - topic: FasterNet's layers
    paper_says: PConv on a quarter of the channels (Eq. 1 to 3), stacked in Faster Blocks.
    choice: >-
      As FasterNet has them: a 4x4 stem, 2x2 merges, and blocks that double the width, with
      BatchNorm and GELU. No SPP.
    basis: borrowed
    experiments: *with-fasternet
    affects: *everything
    alternatives:
      spp: {text: SPP kept after the last stage, source: YOLOv5, model: {fasternet: {spp: true}}}
  - topic: RFAA's gate
    paper_says: Two large depth-wise kernels in cascade (Eq. 5), with no sizes or widths.
    choice: "As in LSKNet: 5x5, then 7x7 with dilation 3; each brought to half width; a 7x7 for the weights."
    basis: borrowed
    experiments: &with-rfaa [yolov5s-fasternet-amffn, yolo-faster, yolo-faster-dota2]
    affects: *everything
  - topic: RFAA's pooling
    paper_says: Global maximum and average pooling, which give a weight of two channels.
    choice: Pooling across channels, which is what gives two. The weights then vary by position.
    basis: borrowed
    experiments: *with-rfaa
  - topic: RFAA's output
    paper_says: The prose multiplies the weighted sum by the input. Eq. 5 does not.
    choice: The product is kept, after a 1x1 back to full width.
    basis: paper
    experiments: *with-rfaa
    affects: *everything
  - topic: RFAA's outer layers
    paper_says: A Transformer layout, with a feed-forward network of two layers (Eq. 4).
    choice: A 1x1 with GELU before the gate and a 1x1 after it, as in LSKNet.
    basis: fitted
    experiments: *with-rfaa
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      bare-gate:
        text: the gate alone
        source: Eq. 4 and 5, which have no other layer
        model: {rfaa: {projections: false}}
  - topic: RFAA's feed-forward width
    paper_says: Nothing.
    choice: Four times the block's, as in a Transformer.
    basis: fitted
    experiments: *with-rfaa
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      expansion-2: {text: twice, source: FasterNet's block, model: {rfaa: {expansion: 2}}}
      expansion-8: {text: eight times, source: LSKNet's first stages, model: {rfaa: {expansion: 8}}}
  - topic: AMFFN
    paper_says: RFAA blocks are embedded in PANet's fusion.
    choice: One after each of the PAN's four C3 blocks.
    basis: fitted
    experiments: *with-rfaa
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      on-outputs:
        text: only at the three outputs
        source: TPH-YOLOv5, whose Transformer blocks stand before its heads
        model: {rfaa: {place: on-outputs}}
      inside-c3:
        text: inside each C3, in place of its bottleneck
        source: YOLOv5's C3TR
        model: {rfaa: {place: inside-c3}}
  - topic: Channel attention
    paper_says: Figure 2's caption lists Hardsigmoid, which no block in the text uses.
    choice: Left out.
    basis: paper
    experiments: *with-fasternet
    affects: *everything
    alternatives:
      attention:
        text: pooling, a 1x1 and Hardsigmoid after each stage of the backbone
        source: RTMDet
        model: {fasternet: {attention: true}}
  - topic: Decoupled head
    paper_says: Two parallel branches, after YOLOX.
    choice: >-
      YOLOX-s's, unshared: a 1x1 to 128 channels, then two towers of two 3x3 convolutions. Angle and
      confidence go with the box.
    basis: borrowed
    experiments: [yolo-faster, yolo-faster-dota2]
    affects: *everything
    alternatives:
      wide-head: {text: 256 channels, source: the YOLOX paper, model: {head: decoupled-wide}}
      shallow-head:
        text: one 3x3 in each tower, at each level's own width
        source: YOLOv6
        model: {head: decoupled-shallow}
  - topic: Oriented boxes
    paper_says: Position, size and an angle, with no range. Table 2 does not say which boxes it scores.
    choice: >-
      w is the long side, and the angle lies in [-90, 90) degrees. NMS and scoring use the exact
      overlap of oriented boxes (DOTA's Task 1).
    basis: borrowed
  - topic: Coding of the angle
    paper_says: Eq. 6 takes the smooth L1 of a value v for the angle, and does not define it.
    choice: >-
      v is the sine and cosine of twice the angle, which has no jump at a quarter turn. The
      threshold is 0.2. A square keeps the angle of its label's longer side. Chosen on held-out
      training scenes, against one value in radians.
    basis: borrowed
    affects: *everything
    alternatives:
      radians: {text: one value in radians, source: MMRotate, model: {angle: radians}}
  - topic: Anchors
    paper_says: Nothing. Eq. 6 sums over cells, and has no index for an anchor.
    choice: >-
      None: one box a cell, decoded as in YOLOX. Chosen on held-out training scenes, against
      YOLOv5's three fitted anchors.
    basis: borrowed
    affects: *everything
    alternatives:
      anchors: {text: three fitted anchors a cell, source: YOLOv5, model: {anchors: fitted}}
  - topic: Positives
    paper_says: An indicator of the cells that hold an object.
    choice: >-
      Of the cells inside an object and near its centre, on any level, the six whose boxes and
      scores fit it best, by TOOD's measure with the exact overlap.
    basis: borrowed
  - topic: Box loss
    paper_says: Eq. 6 takes the IoU of x, y, w and h, and places it outside the object indicator.
    choice: >-
      The IoU of the two boxes laid along the true one, so that the predicted angle plays no part,
      for positives only.
    basis: paper
    affects: [accuracy]
    alternatives:
      image-axes:
        text: both laid along the image's x axis, which lets a vertical object drift sideways
        source: yolov5_obb
        model: {iou_axes: image}
  - topic: Confidence loss
    paper_says: Eq. 6 covers positives only, so predicting 1 everywhere would minimise it.
    choice: >-
      The focal background term is added, with the printed alpha 0.75 and gamma 2. As in TOOD, an
      object's best positive has their IoU as its true confidence, and the others less.
    basis: borrowed
  - topic: Loss weights
    paper_says: Three lambdas, with no values.
    choice: >-
      4, 10 and 7, and a quarter for the angle within the box loss, chosen on held-out training
      scenes. Each term is divided by the batch's positives, plus one for each image.
    basis: borrowed
  - topic: Schedule
    paper_says: Adam, a rate of 0.00025 and batch 8. No length, decay or weight decay.
    choice: >-
      300 epochs, as YOLOv5 and yolov5_obb train. The 1,000 steps of warm-up and the cosine decay to
      5% over the second half are those of MMYOLO's rotated RTMDet, which has the printed rate and
      batch; its 36 epochs start from ImageNet weights. No weight decay.
    basis: borrowed
  - topic: Clipping and averaging
    paper_says: Nothing.
    choice: >-
      As Ultralytics trains: the gradient's norm is clipped at 10, BatchNorm's momentum is 0.03, and
      what is scored is a moving average of the weights, whose decay rises to 0.9999.
    basis: borrowed
  - topic: Pre-training
    paper_says: Nothing.
    choice: >-
      None, for every row, as YOLOv5 is trained on COCO. yolov5_obb starts from COCO weights, but
      FasterNet has none, and the backbones are to be compared on equal terms.
    basis: borrowed
  - topic: Input
    paper_says: Crops of 1024 x 1024.
    choice: >-
      Pixels are normalised with ImageNet's mean and deviation. A smaller tile is padded with that
      mean, and never enlarged.
    basis: borrowed
  - topic: Augmentation
    paper_says: Random flipping only.
    choice: Horizontal and vertical flips, each with probability 0.5.
    basis: paper
  - topic: Splits and tiles
    paper_says: 19,472 training and 5,297 test tiles of 1024 pixels. No overlap, and nothing for DOTA 2.0.
    choice: >-
      Both versions train on train and are scored on val, tiled with an overlap of 200. Others
      report 5,297 val tiles for that, but 15,749 training tiles. Empty tiles are kept.
    basis: fitted
  - topic: Cut and difficult objects
    paper_says: Nothing.
    choice: >-
      As in the DOTA devkit, an object with 70% or less in a tile is flagged. It is taught neither
      as an object nor as background, and is ignored when tiles are scored. Difficult objects are trained on, and ignored in scoring.
    basis: borrowed
  - topic: Inference
    paper_says: Nothing.
    choice: >-
      Confidence times the best class; yolov5_obb's threshold of 0.01; rotated NMS at 0.1, in tiles
      and again when merging. The best 20,000 candidates enter it, and DOTA sets no other limit.
    basis: borrowed
  - topic: Average precision
    paper_says: Eq. 7 integrates the whole curve, and the test set is counted in tiles.
    choice: >-
      The tables stand beside all-point AP on tiles. The official 11-point AP on merged scenes is
      reported too.
    basis: paper
  - topic: Backbone on DOTA 2.0
    paper_says: Table 3 lists YOLO-Faster with ResNet50, and Faster-RCNN with FasterNet.
    choice: FasterNet, taking the two as swapped.
    basis: paper
    experiments: [yolo-faster-dota2, faster-rcnn-dota2]
  - topic: Competitors
    paper_says: Only their names.
    choice: >-
      torchvision's SSD300, RetinaNet and Faster R-CNN, the last two on ResNet-50 with a feature
      pyramid, from ImageNet weights and with this paper's recipe. They predict horizontal boxes, and
      are scored against the horizontal box around each label. None has been tuned.
    basis: borrowed
    experiments: [ssd300-dota, retinanet-dota, faster-rcnn-dota, retinanet-dota2, faster-rcnn-dota2]
    affects: *everything
  - topic: RetinaNet's sixth level
    paper_says: Nothing.
    choice: Grown from C5, as in the RetinaNet paper.
    basis: fitted
    experiments: [retinanet-dota, retinanet-dota2]
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      p6-from-p5: {text: grown from P5, source: torchvision, model: {p6_from: p5}}
  - topic: YOLOv3's layers
    paper_says: Its name and a citation.
    choice: >-
      Those of its authors' yolov3.cfg, with three anchors a level and no angle. With 80 classes
      they give the 140.69 billion operations that its authors publish for 608 x 608.
    basis: borrowed
    experiments: [yolov3-dota]
    affects: [params, flops]
  - topic: Which YOLOv4
    paper_says: Its name and a citation, with 52.5 M parameters and 119.8 GFLOPs.
    choice: The layers of its authors' yolov4.cfg, with three anchors a level and no angle.
    basis: borrowed
    experiments: [yolov4-dota]
    affects: [params, flops]
    alternatives:
      csp:
        text: YOLOv4-CSP
        source: the same authors' Scaled-YOLOv4
        fitted: true
        model: {network: yolov4-csp}
  - topic: Oriented R-CNN's layers
    paper_says: ResNet50, and that YOLO-Faster is lighter. It prints no count.
    choice: >-
      Those of its authors' configuration for DOTA: a feature pyramid, three anchors a cell, two
      layers of 1,024 and one box for all classes. The second stage is counted on 1,000 proposals,
      as our Faster R-CNN's is; that configuration allows 2,000, which adds 13.9 G.
    basis: borrowed
    experiments: [oriented-rcnn-dota2]
    affects: [params, flops]
