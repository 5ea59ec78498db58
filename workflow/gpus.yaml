# What `detrepro plan --gpu NAME` estimates from.

# Paper-size training in bfloat16 on an H100 80GB HBM3, with PyTorch 2.11 and no wait for data.
# `busy` is the share of a step in which the card works; in the rest it waits for the host.
measured_on: H100
measured:
  fcos: {images_a_second: 378, busy: 1}
  dlmfcos: {images_a_second: 363, busy: 0.95}
  yolov5s: {images_a_second: 131, busy: 0.39}
  yolo-faster: {images_a_second: 92, busy: 0.57}

# Nominal memory in GiB, and its bandwidth in GB/s. The steps above use a seventh of the H100's
# arithmetic at most, so it is by bandwidth that they are scaled to another card.
cards:
  H200: {memory: 140, bandwidth: 4800}
  H100: {memory: 80, bandwidth: 3350}
  H100 PCIe: {memory: 80, bandwidth: 2000}
  A100: {memory: 40, bandwidth: 1555}
  A100 80GB: {memory: 80, bandwidth: 2039}
  L40S: {memory: 45, bandwidth: 864}
  A10: {memory: 22, bandwidth: 600}
  L4: {memory: 22, bandwidth: 300}
  RTX A6000: {memory: 48, bandwidth: 768}
  RTX 5090: {memory: 32, bandwidth: 1792}
  RTX 4090: {memory: 24, bandwidth: 1008}
  RTX 3090: {memory: 24, bandwidth: 936}
  RTX 3060: {memory: 12, bandwidth: 360}
  T4: {memory: 15, bandwidth: 320, bfloat16: false}
