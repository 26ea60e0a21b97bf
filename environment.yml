# From the top folder: conda env create -f environment.yml
name: ssa-lib
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
