# What the jobs need, at the versions of constraints.txt. Only `--sdm conda` builds it.
# Snakemake builds from a copy of this file, so it cannot refer to that one or to the package.
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - filelock==4.8.0
      - fonttools==4.69.1
      - huggingface_hub==2.10.0
      - imagecodecs==2027.1.1
      - isal==1.9.1
      - Jinja2==3.1.6
      - lxml==6.2.1
      - MarkupSafe==3.0.4
      - matplotlib==3.11.2
      - msgspec==0.23.0
      - numba==0.68.1
      - numpy==2.5.5
      - pandas==3.1.2
      - pillow==13.1.0
      - psutil==7.2.2
      - pycocotools==2.0.11
      - pydantic==2.14.4
      - pylatexenc==2.12
      - PyYAML==6.0.5
      - requests==2.34.2
      - safetensors==0.8.0
      - scipy==1.18.1
      - shapely==2.2.0
      - tensorboardX==2.6.5
      - tifffile==2027.1.8
      - timm==1.1.0
      - torch==2.16.0
      - torchvision==0.29.2
      - tqdm==4.70.2
      - typer==0.37.1
