short_title: DLMFCOS
title: "DLMFCOS: Efficient Dual-Path Lightweight Module for Fully Convolutional Object Detection"
gpu: RTX 3090
protocols: {voc: [11-point, all-point, difficult-deleted]}
operations: {flops_per_mac: 2}
headline: {baseline: fcos, experiment: dlmfcos}

experiments:
  fcos:
    data: voc
    model:
      family: fcos
      backbone: {name: resnet50.tv_in1k, pretrained: true, batch_norm: frozen-affine}
      width: 256
      pyramid: fpn
      head: standard
      tower_depth: 4
      level_limits: [64, 128, 256, 512]
      centre_radius: 1.5
      focal: {alpha: 0.25, gamma: 2}
    input: {size: [512, 512], fit: letterbox}
    recipe: &recipe
      batch: 32
      epochs: 50
      optimiser: sgd
      learning_rate: 0.02
      momentum: 0.9
      weight_decay: 0.0001
      warmup_steps: 500
      drops: [20000, 21000]
      max_gradient_norm: 35
      train_on_difficult: false
      augmentation: {horizontal_flip: 0.5, colour_jitter: 0.3, rotation: 0.5, crop: 0.5}
    inference: {score_threshold: 0.05, max_candidates: 1000, nms_iou: 0.6, max_detections: null}

  dlmfcos:
    parent: fcos
    model: {pyramid: proposed, block: dlm, dlm: {kernel: 5, dilation: 2}, head: light}

  fcos-pan: {parent: fcos, model: {pyramid: pan}}
  fcos-stdconv: {parent: dlmfcos, model: {block: standard}}
  fcos-mbconv: {parent: dlmfcos, model: {block: mbconv}}

  dlmfcos-k3d1: {parent: dlmfcos, model: {dlm: {kernel: 3, dilation: 1}}}
  dlmfcos-k3d2: {parent: dlmfcos, model: {dlm: {kernel: 3, dilation: 2}}}
  dlmfcos-k5d1: {parent: dlmfcos, model: {dlm: {kernel: 5, dilation: 1}}}
  dlmfcos-k7d1: {parent: dlmfcos, model: {dlm: {kernel: 7, dilation: 1}}}
  dlmfcos-k7d2: {parent: dlmfcos, model: {dlm: {kernel: 7, dilation: 2}}}

  # Our controls: the paper changes the head and the pyramid together.
  fcos-light-head: {parent: fcos, model: {head: light}}
  fcos-dlm-pyramid: {parent: dlmfcos, model: {head: standard}}

  fcos-coco:
    parent: fcos
    <<: &on-coco
      data: coco
      input: {size: [800, 1333]}
      recipe: {batch: 8, epochs: 30, drops: [60000, 90000]}
      inference: {max_detections: 100}
    # That run has GIoU and centre sampling, as ours has, and reached 38.65 AP at batch 16 and a
    # rate of 0.01. It weights its box loss differently, so only the class loss is compared.
    reference_loss: &coco-reference
      term: focal
      source: the public log of choasup/FCOS
      window: 6400
      by_images: {16000: 0.716, 32000: 0.582, 80000: 0.429, 160000: 0.367, 320000: 0.332}

  dlmfcos-coco: {parent: dlmfcos, <<: *on-coco}

  # The printed COCO schedule is in doubt. These two have that of the authors' code.
  fcos-coco-authors:
    parent: fcos-coco
    on_request: true
    recipe: &authors-coco {learning_rate: 0.01, drops: [120000, 160000]}
    reference_loss: *coco-reference

  dlmfcos-coco-authors: {parent: dlmfcos-coco, on_request: true, recipe: *authors-coco}

  # The competitors that torchvision builds, with the recipe of the paper's own models.
  ssd300:
    on_request: true
    data: voc
    model:
      family: torchvision
      detector: ssd300
      backbone: {name: vgg16.tv_in1k, pretrained: true, batch_norm: trained}
    input: {size: [300, 300], fit: stretch, multiple: 1}
    recipe: {<<: *recipe, learning_rate: 0.002}
    inference: &inference
      {score_threshold: 0.01, max_candidates: 400, nms_iou: 0.45, max_detections: null}

  faster-rcnn-r101:
    parent: ssd300
    on_request: true
    model:
      detector: faster-rcnn
      backbone: {name: resnet101.tv_in1k, frozen_stages: 2, batch_norm: frozen}
    input: {size: [600, 1000], fit: letterbox, multiple: 32}
    recipe: {learning_rate: 0.02}
    inference: {score_threshold: 0.05, max_candidates: 1000, nms_iou: 0.5, max_detections: null}

  mask-rcnn-coco:
    parent: faster-rcnn-r101
    on_request: true
    data: coco
    input: {size: [800, 1024]}
    recipe: {batch: 8, epochs: 30, learning_rate: 0.01, drops: [60000, 90000]}
    inference: {max_detections: 100}

  faster-rcnn-coco:
    parent: mask-rcnn-coco
    on_request: true
    model: {backbone: {name: resnet50.tv_in1k}}

  retinanet-coco:
    parent: faster-rcnn-coco
    on_request: true
    model: {detector: retinanet}
    input: {size: [512, 512]}
    recipe: {learning_rate: 0.005}

  # Only counted, so its recipe and inference go unused.
  yolov3-coco:
    on_request: true
    data: coco
    model: {family: counted, network: yolov3}
    input: {size: [608, 608], fit: letterbox}
    recipe: *recipe
    inference: *inference

tables:
  - number: 1
    subject: Training settings
    columns:
      - {heading: Item}
      - {heading: PASCAL VOC, experiment: dlmfcos}
      - {heading: MS COCO, experiment: dlmfcos-coco}
    rows:
      - {setting: length, cells: [Epoch, "50", "30"]}
      - {setting: batch, cells: [Batch size, "32", "8"]}
      - {setting: learning_rate, cells: [Learning rate, "0.02", "0.02"]}
      - {setting: momentum, cells: [Momentum, "0.9", "0.9"]}
      - {setting: weight_decay, cells: [Weight decay, "0.0001", "0.0001"]}
      - {setting: optimiser, cells: [Optimizer, SGD, SGD]}
      - {setting: schedule, cells: [Scheduler, MultistepLR, MultistepLR]}
      - setting: augmentation
        cells:
          - Data augmentation
          - &augmentation Color jitter, random rotation, random resized crop
          - *augmentation

  - number: 2
    subject: Hardware and software
    columns:
      - {heading: Item}
      - {heading: Description, experiment: dlmfcos}
    rows:
      - {setting: cpu, cells: [CPU, AMD 3700X]}
      - {setting: memory, cells: [RAM, 64GB]}
      - {setting: gpu, cells: [GPU, Geforce RTX3090 ×2]}
      - {setting: system, cells: [OS, Linux Ubuntu 21.10]}
      - {setting: torch, cells: [Deep learning framework, PyTorch 1.11.0]}

  - number: 3
    subject: Detectors on VOC2007 test
    note: The SSD321 row is printed one column too far left, and is kept so.
    columns:
      - {heading: Detector}
      - {heading: Backbone}
      - {heading: Input resolution}
      - {heading: Params (M), metric: params}
      - {heading: FLOPs (G), metric: flops}
      - {heading: mAP (%), metric: map}
      - {heading: FPS, metric: fps}
    rows:
      - label: Fast R-CNN (VGG-16)
        why_quoted: &proposals It needs region proposals from another program, and has no count to check.
        cells: [Fast R-CNN, VGG-16, "~1000×600", "-", "-", "70.0", "0.5"]
      - why_quoted: torchvision has none ready on VGG-16, and the count looks swapped with Table 4's.
        cells: [Faster R-CNN, VGG-16, "~1000×600", "42.0", "-", "73.2", "7"]
      - why_quoted: *proposals
        cells: [OHEM, VGG-16, "~1000×600", "-", "-", "74.6", "7"]
      - why_quoted: &no-count torchvision does not build it, and the paper prints no count to check.
        cells: [HyperNet, VGG-16, "~1000×600", "-", "-", "76.3", "0.88"]
      - label: Fast R-CNN (ResNet-101)
        experiment: faster-rcnn-r101
        cells: [Fast R-CNN, ResNet-101, "~1000×600", "60.0", "-", "76.4", "2.4"]
      - why_quoted: *proposals
        cells: [ION, VGG-16, "~1000×600", "-", "-", "76.5", "1.25"]
      - why_quoted: &no-claim torchvision does not build it, and no claim that we judge rests on it.
        cells: [R-FCN, ResNet-101, "~1000×600", "50.9", "-", "80.5", "9"]
      - why_quoted: *no-count
        cells: [CoupleNet, Resnet-101, "~800×1024", "-", "-", "82.7", "8.2"]
      - why_quoted: *no-count
        cells: [YOLO, GoogLeNet, 448×448, "-", "-", "63.4", "45"]
      - why_quoted: *no-count
        cells: [RON, VGG-16, 384×384, "-", "-", "75.4", "15"]
      - why_quoted: *no-count
        cells: [SSD321, ResNet-101, 321×321, "-", "77.1", "11.2", ""]
      - experiment: ssd300
        cells: [SSD300, VGG-16, 300×300, "26.3", "-", "77.2", "46"]
      - experiment: fcos
        cells: [FCOS, ResNet-50, 512×512, "32.1", "103.1", "78.3", "58"]
      - why_quoted: *no-claim
        cells: [YOLOv2, DarkNet-19, 544×544, "51.0", "-", "78.6", "40"]
      - why_quoted: *no-count
        cells: [DSSD321, ResNet-101, 321×321, "-", "-", "78.6", "9.5"]
      - why_quoted: *no-claim
        cells: [SSD512, VGG-16, 512×512, "29.4", "-", "79.8", "19"]
      - why_quoted: *no-count
        cells: [SSD513, ResNet-101, 513×513, "-", "-", "80.6", "6.8"]
      - why_quoted: *no-count
        cells: [DSSD513, ResNet-101, 513×513, "-", "-", "81.5", "5.5"]
      - experiment: dlmfcos
        cells: [Proposed method, ResNet-50, 512×512, "29.7", "68.2", "80.0", "62"]

  - number: 4
    subject: Detectors on COCO 2017 val
    columns:
      - {heading: Detector}
      - {heading: Backbone}
      - {heading: Input resolution}
      - {heading: AP, metric: map}
      - {heading: AP50, metric: ap50}
      - {heading: AP75, metric: ap75}
      - {heading: Params (M), metric: params}
      - {heading: FPS, metric: fps}
    rows:
      - why_quoted: *no-count
        cells: [CoupleNet, Resnet-101, "~800×1024", "34.4", "54.8", "37.2", "-", "8.2"]
      - experiment: mask-rcnn-coco
        cells: [MASK R-CNN, ResNet-101, "~800×1024", "38.2", "60.4", "41.7", "-", "-"]
      - experiment: faster-rcnn-coco
        cells: [Faster R-CNN, ResNet-50, "~800×1024", "38.4", "-", "-", "134.7", "2.4"]
      - why_quoted: *no-count
        cells: [Libra R-CNN, ResNet-50, "~800×1024", "38.5", "59.3", "42.0", "-", "-"]
      - experiment: yolov3-coco
        cells: [YOLOv3, DarkNet-53, 608×608, "33.0", "57.9", "34.4", "65.2", "20"]
      - experiment: retinanet-coco
        cells: [RetinaNet, ResNet-50, 512×512, "36.3", "55.3", "38.6", "37.7", "-"]
      - why_quoted: *no-count
        cells: [FSAF, ResNet-50, 800×1333, "37.2", "57.2", "39.4", "-", "-"]
      - why_quoted: *no-count
        cells: [RetinaNet + Foveabox, ResNet-50, 800×1333, "36.4", "56.2", "38.7", "-", "-"]
      - experiment: fcos-coco
        cells: [FCOS, ResNet-50, 800×1333, "37.4", "56.1", "40.3", "32.2", "58"]
      - experiment: dlmfcos-coco
        cells: [Proposed method, ResNet-50, 800×1333, "38.9", "58.0", "41.6", "29.7", "62"]

  - number: 5
    subject: The pyramid's block
    note: The MBConv row's mAP is blank in the paper; the prose implies 79.8.
    columns: &ablation-columns
      - {heading: Method}
      - {heading: Params (M), metric: params}
      - {heading: FLOPs (G), metric: flops}
      - {heading: mAP (%), metric: map}
    rows:
      - experiment: fcos-stdconv
        cells: [FCOS (Stdconv), "32.2", "88.40", "78.5"]
      - experiment: fcos-mbconv
        cells: [FCOS (MBconv), "28.7", "84.90", ""]
      - experiment: dlmfcos
        cells: [FCOS (DLM), "29.8", "83.44", "80.5"]

  - number: 6
    subject: The LSM's kernel (K) and dilation (D)
    columns: *ablation-columns
    rows:
      - experiment: dlmfcos-k3d1
        cells: ["LSM (K = 3, D = 1)", "29.7", "83.40", "79.9"]
      - experiment: dlmfcos-k3d2
        cells: ["LSM (K = 3, D = 2)", "29.7", "83.40", "79.9"]
      - experiment: dlmfcos-k5d1
        cells: ["LSM (K = 5, D = 1)", "29.7", "83.44", "79.4"]
      - experiment: dlmfcos
        cells: ["LSM (K = 5, D = 2)", "29.7", "83.44", "80.0"]
      - experiment: dlmfcos-k7d1
        cells: ["LSM (K = 7, D = 1)", "29.8", "83.48", "79.8"]
      - experiment: dlmfcos-k7d2
        cells: ["LSM (K = 7, D = 2)", "29.8", "83.48", "79.8"]

  - number: 7
    subject: The feature pyramid
    columns: *ablation-columns
    rows:
      - experiment: fcos
        cells: [FCOS + FPN, "32.2", "103.14", "78.5"]
      - experiment: fcos-pan
        cells: [FCOS + PAN, "33.3", "104.66", "79.7"]
      - experiment: dlmfcos
        cells: [FCOS + Proposed, "29.8", "83.44", "80.5"]

  - number: 8
    subject: AP for each class on VOC2007 test
    columns:
      - {heading: Detector}
      - {heading: aero, metric: "ap:aeroplane"}
      - {heading: bike, metric: "ap:bicycle"}
      - {heading: bird, metric: "ap:bird"}
      - {heading: boat, metric: "ap:boat"}
      - {heading: bottle, metric: "ap:bottle"}
      - {heading: bus, metric: "ap:bus"}
      - {heading: car, metric: "ap:car"}
      - {heading: cat, metric: "ap:cat"}
      - {heading: chair, metric: "ap:chair"}
      - {heading: cow, metric: "ap:cow"}
      - {heading: table, metric: "ap:diningtable"}
      - {heading: dog, metric: "ap:dog"}
      - {heading: horse, metric: "ap:horse"}
      - {heading: mbike, metric: "ap:motorbike"}
      - {heading: person, metric: "ap:person"}
      - {heading: plant, metric: "ap:pottedplant"}
      - {heading: sheep, metric: "ap:sheep"}
      - {heading: sofa, metric: "ap:sofa"}
      - {heading: train, metric: "ap:train"}
      - {heading: tv, metric: "ap:tvmonitor"}
    rows:
      - experiment: fcos
        cells: [FCOS, "80.8", "86.8", "81.5", "72.2", "63.4", "84.8", "88.1", "91.1", "58.8", "80.3", "66.0", "88.6", "86.1", "84.8", "84.2", "51.0", "80.8", "72.1", "88.9", "79.3"]
      - experiment: dlmfcos
        cells: [DLMFCOS, "84.7", "88.0", "84.7", "70.3", "66.7", "86.3", "89.3", "90.6", "60.4", "83.3", "71.4", "91.0", "87.1", "85.9", "85.3", "50.7", "83.8", "76.0", "88.5", "79.9"]

claims:
  voc-map:
    text: DLMFCOS is 1.7 points more accurate than FCOS on VOC.
    where: Section 4.2.1
    <<: &on-voc {table: 3, experiment: dlmfcos, baseline: fcos}
    metric: map
    printed: "+1.7"
  voc-params:
    text: DLMFCOS has 7.5% fewer parameters than FCOS.
    where: Section 4.2.1
    <<: *on-voc
    metric: params
    printed: "-7.5"
  voc-flops:
    text: DLMFCOS needs 33.85% fewer operations than FCOS on VOC.
    where: Abstract and Section 5
    <<: *on-voc
    metric: flops
    printed: "-33.85"
  voc-fps:
    text: DLMFCOS is 10% faster than FCOS on VOC.
    where: Section 4.2.1
    <<: *on-voc
    metric: fps
    printed: "+10"

  coco-map:
    text: DLMFCOS is 1.5 points more accurate than FCOS on COCO.
    where: Section 4.2.2
    <<: &in-table-4 {table: 4, experiment: dlmfcos-coco, baseline: fcos-coco}
    metric: map
    printed: "+1.5"
  coco-params:
    text: DLMFCOS has 2.5 M fewer parameters than FCOS on COCO.
    where: Section 4.2.2
    <<: *in-table-4
    metric: params
    printed: "-7.8"
  coco-flops:
    text: DLMFCOS needs 33.85% fewer operations than FCOS on COCO too.
    where: Abstract
    <<: *in-table-4
    metric: flops
    printed: "-33.85"
  coco-fps:
    text: DLMFCOS runs at 62 FPS on COCO, against FCOS's 58.
    where: Table 4
    <<: *in-table-4
    metric: fps
    printed: "+6.9"

  dlm-over-standard:
    text: The DLM is 2.0 points more accurate than a standard convolution.
    where: Section 4.3.1
    <<: &against-standard {table: 5, experiment: dlmfcos, baseline: fcos-stdconv}
    metric: map
    printed: "+2.0"
  dlm-params:
    text: The DLM saves 2.4 M parameters against a standard convolution.
    where: Section 4.3.1
    <<: *against-standard
    metric: params
    printed: "-7.5"
  dlm-flops:
    text: The DLM needs fewer operations than a standard convolution.
    where: Table 5
    <<: *against-standard
    metric: flops
    printed: "-5.6"
  dlm-over-mbconv:
    text: The DLM is 0.7 points more accurate than MBConv.
    where: Section 4.3.1
    <<: &against-mbconv {table: 5, experiment: dlmfcos, baseline: fcos-mbconv}
    metric: map
    printed: "+0.7"
  dlm-params-over-mbconv:
    text: The DLM costs 1.1 M more parameters than MBConv.
    where: Section 4.3.1
    <<: *against-mbconv
    metric: params
    printed: "+3.8"

  lsm-over-k3d1:
    text: The LSM is more accurate with K = 5, D = 2 than with K = 3, D = 1.
    <<: &best-lsm {where: Table 6, table: 6, metric: map, experiment: dlmfcos}
    baseline: dlmfcos-k3d1
    printed: "+0.1"
  lsm-over-k3d2:
    text: The LSM is more accurate with K = 5, D = 2 than with K = 3, D = 2.
    <<: *best-lsm
    baseline: dlmfcos-k3d2
    printed: "+0.1"
  lsm-over-k5d1:
    text: The LSM is more accurate with K = 5, D = 2 than with K = 5, D = 1.
    <<: *best-lsm
    baseline: dlmfcos-k5d1
    printed: "+0.6"
  lsm-over-k7d1:
    text: The LSM is more accurate with K = 5, D = 2 than with K = 7, D = 1.
    <<: *best-lsm
    baseline: dlmfcos-k7d1
    printed: "+0.2"
  lsm-over-k7d2:
    text: The LSM is more accurate with K = 5, D = 2 than with K = 7, D = 2.
    <<: *best-lsm
    baseline: dlmfcos-k7d2
    printed: "+0.2"

  pan-over-fpn:
    text: PAN is 1.2 points more accurate than FPN.
    <<: &pyramids {where: Table 7, table: 7, metric: map}
    experiment: fcos-pan
    baseline: fcos
    printed: "+1.2"
  proposed-over-fpn:
    text: The proposed pyramid, with the light head, is 2.0 points more accurate than FPN.
    <<: *pyramids
    where: Section 4.3.2
    experiment: dlmfcos
    baseline: fcos
    printed: "+2.0"
  proposed-over-pan:
    text: The proposed pyramid, with the light head, is 0.8 points more accurate than PAN.
    <<: *pyramids
    experiment: dlmfcos
    baseline: fcos-pan
    printed: "+0.8"
  proposed-flops:
    text: The proposed row, which also has the light head, needs fewer operations than FPN's.
    <<: *pyramids
    metric: flops
    experiment: dlmfcos
    baseline: fcos
    printed: "-19.1"
  proposed-flops-over-pan:
    text: The proposed row, which also has the light head, needs fewer operations than PAN's.
    <<: *pyramids
    metric: flops
    experiment: dlmfcos
    baseline: fcos-pan
    printed: "-20.3"

statements:
  - {where: Section 1, table: 3, metric: params, row: dlmfcos, against: fcos, printed: "-2.4"}
  - {where: Section 4.2.2, table: 4, metric: map, row: dlmfcos-coco, against: Faster R-CNN, printed: "+0.5"}
  - {where: Section 4.2.2, table: 4, metric: params, row: Faster R-CNN, against: dlmfcos-coco, form: ratio, printed: "6"}
  - {where: Section 4.2.2, table: 4, metric: params, row: YOLOv3, against: dlmfcos-coco, form: ratio, printed: "3"}
  - {where: Section 4.2.2, table: 4, metric: map, row: dlmfcos-coco, against: YOLOv3, printed: "+5.4"}
  - {where: Section 4.2.2, table: 4, metric: params, row: dlmfcos-coco, against: fcos-coco, printed: "-2.5"}
  - {where: Section 4.3.2, table: 7, metric: params, row: dlmfcos, against: fcos, printed: "-2.5"}
  - {where: Section 4.3.3, table: 8, metric: "ap:boat", row: dlmfcos, against: fcos, says: higher}
  - {where: Section 4.3.3, table: 8, metric: "ap:pottedplant", row: dlmfcos, against: fcos, says: higher}
  - {where: Section 4.3.3, table: 8, metric: "ap:train", row: dlmfcos, against: fcos, says: higher}

notes:
  - where: Abstract, Tables 3, 4, 5 and 7
    text: >-
      The saving of 33.85% follows from Table 3's 68.2 and 103.1 GFLOPs. Tables 5 to 7 give the same
      model 83.44, which is a saving of 19.1%. The abstract states the saving for each data set, and
      no operations are printed for COCO.
  - where: Sections 1, 4.2 and 4.3
    text: >-
      The prose says "computations" for figures that match the parameter columns: 7.5%, 2.4 M, 2.5 M
      and 1.1 M. We read them as parameters.
  - where: Table 5
    text: >-
      The standard-convolution row has the parameters and mAP of Table 7's FCOS (32.2 M, 78.5), but
      88.40 GFLOPs against its 103.14. The text does not say which pyramid and head that row has.
  - where: Table 7
    text: >-
      Its last row is labelled as a change of pyramid, and repeats the figures of the full model in
      Table 5. No table isolates the light head.
  - where: Table 4
    text: >-
      It repeats Table 3's 58 and 62 FPS, at 800 × 1333 instead of 512 × 512, which is 4.07 times
      the pixels. It also repeats 29.7 M parameters, with 80 classes instead of 20.
  - where: Table 4 and Section 3.3
    text: >-
      The FCOS row carries a citation, and DLMFCOS trains with the GIoU loss. FCOS's own repository
      (tianzhi0549/FCOS) lists 37.1 AP for ResNet-50, and 38.7 for its improved version, whose
      changes include that loss. The gap between those two exceeds the claimed gain of 1.5.
  - where: Table 3
    text: The SSD321 row has one cell too few, so its mAP stands under FLOPs and its FPS under mAP.
  - where: Tables 3 and 4
    text: >-
      Faster R-CNN is given 42.0 M parameters with VGG-16 and 134.7 M with ResNet-50. They look
      swapped: see the measured figure under the second.
  - where: Section 3.3
    text: >-
      The focal loss is given alpha 2 and gamma 0.25, as the optimal values of the paper that it
      cites. The first author's earlier code has alpha 0.25 and gamma 2.
  - where: Section 4.1
    text: >-
      Fifty epochs of VOC at batch 32 are about 25,900 steps, so drops at 2K and 2.1K would come
      around the end of the fourth epoch. Thirty epochs of COCO at batch 8 are about 443,600 steps,
      and 60K and 90K fall in the fifth and seventh, which leaves 80% of the steps at a hundredth of
      the rate. The first author's earlier code drops at 20,001 on VOC, and has a rate of 0.01 with
      drops at 120,000 and 160,000 on COCO.
  - where: Section 4.2
    text: >-
      8,324 training and 11,227 validation images add up to 19,551, which is 3,000 more than VOC
      07+12 trainval holds.
  - where: Equations 1, 4, 7 and 13
    text: >-
      Eq. 1 has unbalanced brackets, and a 1x1 convolution where the prose has a 3x3. Eq. 4 adds the
      dilation rate, which Eq. 2 multiplies by. Eq. 7 uses Eq. 1's symbol for concatenation for a
      product. Eq. 13 has prediction and target in each other's place.

# "Authors' code" is the first author's earlier repository, hby1320/pytorch_object_detection at
# a6a6ab4. It has no DLM, but holds the FCOS baseline and HISFCOS, whose block has the same layout.
readings:
  - topic: Counting operations
    paper_says: FLOPs, with no unit or tool.
    choice: >-
      Twice the multiply-accumulates of the convolutions, backbone included, at the model's input
      size. The FCOS of Table 7 then meets its printed figure.
    basis: authors' code
    affects: [flops]
  - topic: Backbone
    paper_says: ResNet-50, pretrained on ILSVRC 2012.
    choice: >-
      torchvision's original weights (timm's resnet50.tv_in1k). BatchNorm's scale and shift are
      frozen, and its statistics keep updating. The frozen values count as parameters.
    basis: authors' code
  - topic: FCOS baseline
    paper_says: Names FCOS and no variant of it.
    choice: >-
      256 channels; P6 and P7 grown from P5; towers of four bias-free 3x3 convolutions with
      GroupNorm; centre-ness on the box tower; a learned scale for each level.
    basis: authors' code
    affects: &everything [params, flops, accuracy]
  - topic: Unit of the regressed distances
    paper_says: Nothing.
    choice: The exponential of the output counts strides, not pixels, so a new box starts at its level's size.
    basis: borrowed
  - topic: PAN
    paper_says: Table 7 cites the path aggregation network, without layers.
    choice: >-
      The FPN plus two stride-2 3x3 convolutions, P3 into P4 and P4 into P5, with none after the
      sums. Chosen to meet the printed counts.
    basis: fitted
    experiments: [fcos-pan]
    affects: *everything
    fitted_to: [params, flops]
    alternatives:
      panet: {text: a 3x3 after each sum, source: PANet, model: {pyramid: panet}}
  - topic: The DLM's last two convolutions
    paper_says: Eq. 1 merges the paths with a 1x1 and ends with a 3x3. The prose merges them with a 3x3.
    choice: Eq. 1, the only complete statement. Both kernels are settings.
    basis: paper
    experiments: &with-dlm
      [dlmfcos, dlmfcos-k3d1, dlmfcos-k3d2, dlmfcos-k5d1, dlmfcos-k7d1, dlmfcos-k7d2, dlmfcos-coco,
       fcos-dlm-pyramid]
    affects: *everything
    alternatives:
      prose-kernels:
        text: a 3x3 to merge the paths and a 1x1 at the end
        source: the prose of Section 3.1.1
        model: {dlm: {merge_kernel: 3, output_kernel: 1}}
      both-3x3:
        text: a 3x3 in both places
        source: the authors' HISFCOS
        model: {dlm: {merge_kernel: 3}}
  - topic: The DLM's bypass
    paper_says: Eq. 1 writes w1(f) three times, and does not say whether that is one layer.
    choice: One layer, whose output feeds both paths and also passes around them.
    basis: paper
    experiments: *with-dlm
    affects: *everything
    alternatives:
      own-bypass:
        text: a second 1x1 for the bypass
        source: the authors' HISFCOS
        model: {dlm: {own_bypass: true}}
  - topic: The DLM's widths and activations
    paper_says: The input is compressed to half. Later widths and most activations are not given.
    choice: >-
      The merge returns to half width. The three outer convolutions are bias-free, with BatchNorm
      and SiLU; HISFCOS mixes SiLU and ReLU.
    basis: authors' code
    experiments: *with-dlm
    affects: *everything
  - topic: LSM
    paper_says: >-
      Section 3.1.2 both applies and omits BatchNorm after the depth-wise convolution. Eq. 4 adds
      the dilation where Eq. 2 multiplies by it.
    choice: >-
      An ordinary dilated depth-wise convolution, BatchNorm without activation, a 1x1 to half
      width, SiLU, a 1x1 back, and the residual. K = 5 and D = 2 outside Table 6.
    basis: paper
    experiments: *with-dlm
    affects: *everything
  - topic: Channel attention
    paper_says: Eq. 7 ends with the symbol that Eq. 1 uses for concatenation.
    choice: A product, as the prose describes.
    basis: paper
    experiments: *with-dlm
  - topic: Proposed pyramid
    paper_says: DLMs with up- and down-sampling, top-down and bottom-up.
    choice: >-
      HISFCOS's layout: three DLMs down to P3 and four up to P7, joined by sums, with nearest
      upsampling and 2x2 max-pooling.
    basis: authors' code
    experiments:
      [dlmfcos, dlmfcos-k3d1, dlmfcos-k3d2, dlmfcos-k5d1, dlmfcos-k7d1, dlmfcos-k7d2, dlmfcos-coco,
       fcos-dlm-pyramid, fcos-stdconv, fcos-mbconv]
    affects: *everything
  - topic: Laterals
    paper_says: Nothing.
    choice: >-
      A plain 1x1 in every pyramid, as in the authors' FCOS. HISFCOS adds BatchNorm and an
      activation, which in the proposed pyramid alone would confound Table 7.
    basis: authors' code
    affects: [params, accuracy]
    alternatives:
      normalised-laterals:
        text: BatchNorm and an activation after each
        source: the authors' HISFCOS
        model: {laterals: normalised}
  - topic: Light head
    paper_says: 1x1 and 3x3 convolutions that widen the input.
    choice: >-
      HISFCOS's head: a shared residual trunk (1x1 to twice the width, depth-wise 3x3, 1x1 back),
      then one 3x3 in each tower.
    basis: authors' code
    experiments:
      [dlmfcos, dlmfcos-k3d1, dlmfcos-k3d2, dlmfcos-k5d1, dlmfcos-k7d1, dlmfcos-k7d2, dlmfcos-coco,
       fcos-light-head, fcos-stdconv, fcos-mbconv]
    affects: *everything
    alternatives:
      inverted-head:
        text: one inverted residual for each tower, and no dense 3x3
        source: MobileNetV2's block
        fitted: true
        model: {head: inverted}
  - topic: Table 5's standard row
    paper_says: Standard convolution in place of the DLM.
    choice: Each DLM becomes one 3x3 with BatchNorm and SiLU. Pyramid and light head stay.
    basis: paper
    experiments: [fcos-stdconv]
    affects: *everything
    alternatives:
      basic-block:
        text: a residual block of two 3x3 convolutions
        source: ResNet
        model: {block: basic}
      plain-fcos:
        text: the FCOS baseline itself
        source: Table 7, whose FPN row has the same parameters and mAP
        model: {pyramid: fpn, head: standard}
  - topic: Table 5's MBConv row
    paper_says: MBConv in place of the DLM, with no expansion ratio.
    choice: Expansion 2, squeeze-excitation ratio 4. Chosen to meet the printed parameters.
    basis: fitted
    experiments: [fcos-mbconv]
    affects: *everything
    fitted_to: [params]
    alternatives:
      expansion-6:
        text: expansion 6
        source: MobileNetV2 and EfficientNet
        model: {mbconv_expansion: 6}
  - topic: Table 7's last row
    paper_says: It is labelled as a change of pyramid, but repeats the full model's figures.
    choice: >-
      The full model, light head included. The controls fcos-light-head and fcos-dlm-pyramid
      change one part each.
    basis: paper
    experiments: [dlmfcos]
    affects: *everything
  - topic: Target assignment
    paper_says: Nothing.
    choice: >-
      Levels end at 64, 128, 256 and 512 pixels. A location must lie within 1.5 strides of the
      box's centre, and the smallest box wins.
    basis: authors' code
  - topic: Focal loss
    paper_says: Alpha 2 and gamma 0.25.
    choice: Alpha 0.25 and gamma 2. An alpha above 1 would give the background a negative weight.
    basis: authors' code
  - topic: Loss normalisation
    paper_says: Eq. 14 sums three terms. Eq. 13 has prediction and target swapped.
    choice: >-
      Each term is divided by the batch's positives, as in torchvision's FCOS; the authors' code
      divides by each image's. As in both, GIoU is not weighted by centre-ness, whose loss is the
      ordinary binary cross-entropy.
    basis: borrowed
  - topic: VOC schedule
    paper_says: The rate drops at 2K and 2.1K iterations, of about 25,900.
    choice: >-
      We take both as short of a digit: 20,000 and 21,000. The authors' code has the first, and the
      500 steps of warm-up. Its second drop is at 22,001 or later, depending on the commit.
    basis: paper
    experiments: &on-voc-rows
      [fcos, dlmfcos, fcos-pan, fcos-stdconv, fcos-mbconv, dlmfcos-k3d1, dlmfcos-k3d2, dlmfcos-k5d1,
       dlmfcos-k7d1, dlmfcos-k7d2, fcos-light-head, fcos-dlm-pyramid]
  - topic: COCO schedule
    paper_says: The rate drops at 60K and 90K iterations.
    choice: >-
      As printed, after 500 steps of warm-up. This is in doubt: at batch 8 both drops come before
      the seventh of 30 epochs ends. fcos-coco-authors and dlmfcos-coco-authors take the rate and
      the drops of the authors' code instead.
    basis: paper
    experiments: [fcos-coco, dlmfcos-coco]
  - topic: Clipping and averaging
    paper_says: Nothing.
    choice: >-
      The gradient's norm is clipped at 35, as for MMDetection's plain FCOS; the authors' code does
      not clip. Like both, we keep no weight average, and BatchNorm's momentum is 0.1.
    basis: borrowed
  - topic: Weight decay
    paper_says: 0.0001, without saying on what.
    choice: On every trained parameter, biases and normalisation included.
    basis: paper
  - topic: Augmentation
    paper_says: Colour jitter, random rotation and random resized crop, with no strengths.
    choice: >-
      Flip (probability 0.5), jitter of 0.1 (0.3), rotation within 10 degrees (0.5) and crop (0.5).
      Resizing keeps the aspect ratio.
    basis: authors' code
  - topic: Details of the augmentation
    paper_says: Nothing.
    choice: >-
      Jitter changes brightness, contrast and saturation. A crop keeps 30% to 100% of the area and
      changes the aspect ratio by up to 4/3. A box with under a quarter left in view is dropped.
    basis: borrowed
  - topic: Training data
    paper_says: VOC 07+12, with 8,324 + 11,227 images. COCO, with 4,952 validation images.
    choice: >-
      The standard splits: 16,551 VOC trainval images, and COCO's train2017 and val2017. Difficult
      objects and crowds are left out of training.
    basis: authors' code
  - topic: Inference
    paper_says: Nothing.
    choice: >-
      The root of class times centre-ness; threshold 0.05; NMS at 0.6, all as in the authors' code.
      That keeps only a location's best class. We keep any, as torchvision's FCOS does, which scored
      a point more on held-out training images.
    basis: borrowed
  - topic: Caps on detections
    paper_says: Nothing.
    choice: >-
      The best 1,000 candidates enter NMS. On COCO at most 100 detections an image leave it, which
      is that benchmark's limit. VOC has none.
    basis: authors' code
  - topic: VOC average precision
    paper_says: >-
      Eq. 17 is the 11-point AP. The authors' code computes the all-point AP, and deletes difficult
      objects from the labels, so that a hit on one is a false positive.
    choice: >-
      The tables stand beside the official 11-point AP. The all-point AP is reported too, with
      difficult objects ignored and with them deleted, and a figure differs only if all three do.
    basis: paper
    experiments: *on-voc-rows
  - topic: Competitors
    paper_says: A name, a backbone and an input size for each.
    choice: >-
      torchvision's models at that size, the ResNets with a feature pyramid, and Mask R-CNN without
      its mask branch. They train with this paper's schedule and augmentation, at rates that suit
      their own. None has been tuned.
    basis: borrowed
    experiments: [ssd300, faster-rcnn-r101, mask-rcnn-coco, faster-rcnn-coco, retinanet-coco]
    affects: *everything
  - topic: Table 3's Fast R-CNN with ResNet-101
    paper_says: Fast R-CNN, with 60.0 M parameters.
    choice: Faster R-CNN with a feature pyramid, which has about that many.
    basis: fitted
    experiments: [faster-rcnn-r101]
    affects: *everything
    fitted_to: [params]
  - topic: RetinaNet's sixth level
    paper_says: Nothing.
    choice: Grown from C5, as in the RetinaNet paper.
    basis: fitted
    experiments: [retinanet-coco]
    affects: *everything
    fitted_to: [params]
    alternatives:
      p6-from-p5: {text: grown from P5, source: torchvision, model: {p6_from: p5}}
  - topic: The original YOLOv3, where the paper may have counted a variant
    paper_says: DarkNet-53 at 608 x 608, with 65.2 M parameters.
    choice: >-
      The layers of its authors' yolov3.cfg, for which they publish this row's AP50 and FPS. They
      give the 140.69 billion operations published beside those. We know of no variant with 65.2 M:
      spatial pyramid pooling brings it to 63.0 M. The figure is near the 65.86 billion operations
      published for 416 x 416, so it may also be a count of operations.
    basis: borrowed
    experiments: [yolov3-coco]
    affects: [params]
