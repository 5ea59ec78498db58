# The data sets at paper scale. A scale file may lay changes over any of them.

dota:
  title: DOTA 1.0
  format: dota
  dota_version: "1.0"
  folders: [dota]
  classes: [
    plane, baseball-diamond, bridge, ground-track-field, small-vehicle, large-vehicle, ship,
    tennis-court, basketball-court, storage-tank, soccer-ball-field, roundabout, harbor,
    swimming-pool, helicopter,
  ]
  train: {parts: [train], official_images: 1411}
  val: {parts: [val], official_images: 458} # the test split's labels are private
  tiling: {size: 1024, gap: 200, merge_iou: 0.1}

dota2:
  title: DOTA 2.0
  format: dota
  dota_version: "2.0"
  folders: [dota2, dota] # its own download holds only the images that 1.0 lacks
  classes: [
    plane, baseball-diamond, bridge, ground-track-field, small-vehicle, large-vehicle, ship,
    tennis-court, basketball-court, storage-tank, soccer-ball-field, roundabout, harbor,
    swimming-pool, helicopter, container-crane, airport, helipad,
  ]
  train: {parts: [train], official_images: 1830}
  val: {parts: [val], official_images: 593}
  tiling: {size: 1024, gap: 200, merge_iou: 0.1}

voc:
  title: PASCAL VOC
  format: voc
  folders: [voc]
  classes: [
    aeroplane, bicycle, bird, boat, bottle, bus, car, cat, chair, cow, diningtable, dog, horse,
    motorbike, person, pottedplant, sheep, sofa, train, tvmonitor,
  ]
  train: {parts: [VOC2007/trainval, VOC2012/trainval], official_images: 16551}
  val: {parts: [VOC2007/test], official_images: 4952}

coco:
  title: COCO 2017
  format: coco
  folders: [coco]
  classes: 80
  train: {parts: [train2017], official_images: 118287}
  val: {parts: [val2017], official_images: 5000}
