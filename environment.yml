# conda env create --file environment.yml
# conda-forge has no Snakemake, so pip installs the same pinned set that `make` does.
name: detrepro
channels:
  - conda-forge
dependencies:
  - python=3.15
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[dev]
