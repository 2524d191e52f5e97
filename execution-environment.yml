---
# An execution environment with the collection in it. Run `make dist` first, then `ansible-builder build`.
version: 3
images:
  base_image:
    name: docker.io/library/python:3.12-slim
dependencies:
  ansible_core:
    package_pip: ansible-core==2.19.15
  ansible_runner:
    package_pip: ansible-runner==2.4.3
  galaxy:
    collections:
      - {name: collection/hermes_ops-sessions-1.2.0.tar.gz, type: file}
additional_build_files:
  - {src: dist/hermes_ops-sessions-1.2.0.tar.gz, dest: collection}
additional_build_steps:
  prepend_base:
    - RUN apt-get update && apt-get install -y --no-install-recommends openssh-client && rm -rf /var/lib/apt/lists/*
