---
# With --check this writes proposals for a person to read and edit. Without, it applies that file and nothing else.
- name: Merge duplicates and fix titles
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  vars:
    _hermes_proposals: "{{ ['hermes-proposals/proposals.yml'] if hermes_maintenance_review | bool else [] }}"
  tasks:
    - name: Check the variables
      hermes_ops.sessions.hermes_begin:
      vars:
        _hermes_job: compact
      run_once: true # noqa: run-once[task]

    - name: Merge duplicates
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: compact

    - name: Summary of the merges
      hermes_ops.sessions.hermes_report:
        undo_playbook: "{{ playbook_dir }}/restore.yml"
      vars:
        _hermes_more_follows: true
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

    - name: Done
      ansible.builtin.meta: end_host
      when: not hermes_maintenance_dream | bool

    - name: Write the memory index
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: dream
