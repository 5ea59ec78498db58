# The study's VOC rows at paper size, for minutes of a GPU each. See docs/study.md.
summary: >-
  The paper's own models and image size, but trained on 2007 trainval alone, for an eighth of the
  paper's steps.
needs_gpu: true
on_request: [coco, dota, dota2]
seeds: 3
threads: null
curve: {points: 4, images: 64}
cpu_timing: {warmup: 2, passes: 10}

datasets:
  voc:
    train: {parts: [VOC2007/trainval], max_images: 5011}

experiments:
  voc:
    recipe: {epochs: 20, drops: [2350, 2900]} # of 3,140 steps
