"""YOLOv5s and YOLO-Faster. Equation and figure numbers are those of the YOLO-Faster paper."""
