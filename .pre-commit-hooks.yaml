- id: ppa-lint
  name: ppa lint
  entry: ppa lint
  language: python
  files: \.ppa$
- id: ppa-fmt
  name: ppa fmt
  entry: ppa fmt
  language: python
  files: \.ppa$
