# The study. docs/study.md has its plan, and how the schedules and rates were chosen.
summary: >-
  Narrow models were trained on small images, and FCOS's backbone was frozen. That shows which row
  learns best at this size, and not what the papers' models reach.
on_request: [coco, dota2] # the first is not known to learn so small; the second repeats a row
seeds: 3
threads: 1
curve: {points: 4, images: 64}
cpu_timing: {warmup: 1, passes: 3}

datasets:
  voc:
    train: {parts: [VOC2007/trainval], max_images: 5011}
    val: {max_images: 4952}
  dota:
    train: {max_images: 357}
    val: {max_images: 119}
    resplit: dota-study
    # The other eight have under a hundred objects in those training scenes.
    common_classes: [plane, small-vehicle, large-vehicle, ship, tennis-court, harbor, swimming-pool]
    tiling: &halved {size: 256, gap: 50, rate: 0.5, train_on_empty: false}
  # Without data=, these two spare their large training archives, and train on images of their val
  # split that are not among the scored ones.
  coco: {train: {max_images: 4000, downloaded_parts: [val2017]}, val: {max_images: 1000}}
  dota2: {train: {max_images: 357, downloaded_parts: [val]}, val: {max_images: 119}, tiling: *halved}

models:
  fcos:
    backbone: {frozen_stages: 5, batch_norm: frozen}
    width: 64
    tower_depth: 2 # towers of four barely start to tell classes apart in so few steps
    level_limits: [32, 64, 128, 256]
  yolo:
    width: 8
  torchvision:
    backbone: {frozen_stages: 5, batch_norm: frozen}

experiments:
  voc: &images
    input: {size: [224, 224], fit: stretch}
    recipe: &recipe
      batch: 8
      epochs: 24
      optimiser: adamw
      learning_rate: 0.001
      weight_decay: 0.05
      warmup_steps: 50
      drops: []
      cosine_from: 0
      augmentation: {colour_jitter: 0, rotation: 0, crop: 0}
  coco: *images
  dota: &tiles
    input: {size: [256, 256]}
    recipe: {<<: *recipe, epochs: 12, learning_rate: 0.002}
  dota2: *tiles

# The best of each row's trials in sample-trials.csv.
learning_rates:
  fcos: 0.001
  dlmfcos: 0.001
  fcos-pan: 0.0005
  fcos-stdconv: 0.002
  fcos-mbconv: 0.002
  dlmfcos-k3d1: 0.001
  dlmfcos-k3d2: 0.001
  dlmfcos-k5d1: 0.001
  dlmfcos-k7d1: 0.002
  dlmfcos-k7d2: 0.002
  fcos-light-head: 0.001
  fcos-dlm-pyramid: 0.0005
  yolov5s: 0.002
  yolov5s-fasternet: 0.002
  yolov5s-fasternet-amffn: 0.002
  yolo-faster: 0.001
  yolov5s-rotation-aware: 0.002
