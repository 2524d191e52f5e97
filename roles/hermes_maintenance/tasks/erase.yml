---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Refuse a filter that the erase would ignore
  ansible.builtin.fail:
    msg: >-
      hermes_maintenance_ids, _words and _older_than do not narrow an erase.
      Put ids or active_before in hermes_maintenance_match; find.yml gives the ids for words.
  when: >-
    [hermes_maintenance_ids, hermes_maintenance_words, hermes_maintenance_older_than] | select | list | length > 0

- name: Erase, and search again even if some of it is protected
  block:
    - name: Erase
      ansible.builtin.import_tasks: call_erase.yml
      vars:
        hermes_maintenance_id_limit: 1000000000 # the record names every session
  always:
    - name: Search for what was erased
      hermes_ops.sessions.hermes_sessions_info:
        homes: "{{ hermes_maintenance_homes }}"
        profiles: "{{ hermes_maintenance_profiles }}"
        overrides: "{{ hermes_maintenance_overrides }}"
        python: "{{ hermes_maintenance_python }}"
        worker_command: "{{ hermes_maintenance_worker_command }}"
        worker_home: "{{ hermes_maintenance_worker_home }}"
        match: "{{ hermes_maintenance_match }}"
        archive_dir: "{{ hermes_maintenance_archive_dir }}"
        backup_dir: "{{ hermes_maintenance_backup_dir }}"
      register: _hermes_maintenance_search
      when: not ansible_check_mode and hermes_maintenance_result.stores | default([]) | length > 0
      failed_when: false # the record says that it did not run
