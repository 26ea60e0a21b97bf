# The package and its libraries are installed by postBuild, which runs in the top folder.
name: ssa-lib
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
