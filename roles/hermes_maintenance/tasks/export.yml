---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Refuse a filter that the export would ignore
  ansible.builtin.fail:
    msg: >-
      hermes_maintenance_ids and _words do not narrow an export.
      Put ids in hermes_maintenance_match; find.yml gives the ids for words.
  when: >-
    [hermes_maintenance_ids, hermes_maintenance_words] | select | list | length > 0

- name: Export
  ansible.builtin.import_tasks: call_export.yml
