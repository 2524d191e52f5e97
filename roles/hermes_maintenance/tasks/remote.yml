---
- name: Install restic, if that is asked for
  ansible.builtin.import_tasks: install_restic.yml

# Two hosts that create a repository at the same moment leave it with two keys, and unreadable.
- name: See which hosts share a repository
  ansible.builtin.set_fact:
    _hermes_maintenance_repositories: >-
      {{ ansible_play_batch | map('extract', hostvars) | map(attribute='hermes_maintenance_remote.repository', default='')
         | map('hash') | list }}
    _hermes_maintenance_batch: "{{ ansible_play_batch }}"
  run_once: true # noqa: run-once[task]

- name: Let the first of them create it
  hermes_ops.sessions.hermes_backup:
    create_only: true
    remote: "{{ hermes_maintenance_remote }}"
    homes: "{{ hermes_maintenance_homes }}"
    profiles: "{{ hermes_maintenance_profiles }}"
    overrides: "{{ hermes_maintenance_overrides }}"
    python: "{{ hermes_maintenance_python }}"
    worker_command: "{{ hermes_maintenance_worker_command }}"
    worker_home: "{{ hermes_maintenance_worker_home }}"
  vars:
    _hermes_maintenance_position: "{{ _hermes_maintenance_batch.index(inventory_hostname) }}"
  when: >-
    _hermes_maintenance_repositories[_hermes_maintenance_position | int]
    not in _hermes_maintenance_repositories[:_hermes_maintenance_position | int]
  diff: false
  failed_when: false # maintenance meets the same trouble, and reports it
