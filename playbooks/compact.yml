---
# With --check this writes proposals for a person to read and edit. Without, it applies that file and nothing else.
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml

- name: Merge duplicates and fix titles
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  vars:
    _hermes_proposals: "{{ ['hermes-proposals/proposals.yml'] if hermes_maintenance_review | bool else [] }}"
  tasks:
    - name: Merge duplicates
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: compact

    - name: Summary of the merges
      hermes_ops.sessions.hermes_report:
        undo_playbook: "{{ playbook_dir }}/restore.yml"
      run_once: true # noqa: run-once[task]

    - name: Note the sessions that merging takes away, which need no title
      ansible.builtin.set_fact:
        _hermes_merged: "{{ hermes_maintenance_result.stores | map(attribute='ids.merged') | flatten }}"
        _hermes_likely: "{{ hermes_maintenance_result.likely | default(0) }}"

    - name: Replace junk titles
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: retitle

    - name: Summary of the titles
      hermes_ops.sessions.hermes_report:
        undo_playbook: "{{ playbook_dir }}/restore.yml"
      run_once: true # noqa: run-once[task]

    - name: Say what comes next
      ansible.builtin.debug:
        msg: >-
          Read and edit {{ hermes_maintenance_result.proposals }}, then run again without --check.{{
          likely | int | ternary(' It has ' ~ likely ~ ' likely pairs, which are merged only if you switch them on.', '') }}
      vars:
        likely: "{{ ansible_play_hosts | map('extract', hostvars, '_hermes_likely') | map('int') | sum }}"
      when: ansible_check_mode and hermes_maintenance_result.proposals is defined
      run_once: true # noqa: run-once[task]

    - name: Write the memory index
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: dream
      when: hermes_maintenance_dream | bool
