---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Refuse a filter that maintenance would ignore
  ansible.builtin.fail:
    msg: >-
      hermes_maintenance_match, _ids, _run, _src, _database, _files, _label, _words and _older_than do not narrow maintenance.
      The age is hermes_maintenance_prune_after. Put filters in hermes_maintenance_retention, or use restore.yml or backup.yml.
  when: >-
    [hermes_maintenance_match, hermes_maintenance_ids, hermes_maintenance_run, hermes_maintenance_src, hermes_maintenance_database,
     hermes_maintenance_files, hermes_maintenance_label, hermes_maintenance_words, hermes_maintenance_older_than]
    | select | list | length > 0

- name: Prepare for the remote
  ansible.builtin.include_tasks: remote.yml
  when: hermes_maintenance_remote | default('', true) | length > 0

- name: Maintain, and set the schedules of the other homes even if a store fails
  block:
    - name: Maintain
      ansible.builtin.import_tasks: call_maintain.yml
  always:
    - name: Set the schedule
      ansible.builtin.include_tasks: schedule.yml
      when: hermes_maintenance_result.schedules | default([]) | selectattr('changed') | list | length > 0
