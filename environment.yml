# From the checkout: micromamba create -f environment.yml (or conda env create).
name: srpr
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - "--only-binary=:all:"
      - -r requirements.lock
      - -e .
