# What it takes to generate, lint, test and build the package.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - grpcio=1.71
  - grpcio-tools=1.71
  - protobuf=5.29
  - googleapis-common-protos
  - hatchling
  - mypy=2.3
  - pip
  - pytest
  - python-build
  - ruff=0.16
  - types-protobuf
