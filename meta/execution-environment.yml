---
dependencies:
  python: meta/ee-requirements.txt
