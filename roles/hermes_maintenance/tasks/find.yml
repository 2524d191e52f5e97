---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Refuse a filter that the search would ignore
  ansible.builtin.fail:
    msg: >-
      hermes_maintenance_ids and _older_than do not narrow a search.
      Put ids or active_before in hermes_maintenance_match.
  when: >-
    [hermes_maintenance_ids, hermes_maintenance_older_than] | select | list | length > 0

- name: Ask what to look for
  ansible.builtin.fail:
    msg: Set hermes_maintenance_words, hermes_maintenance_match or both.
  when: hermes_maintenance_words is falsy and hermes_maintenance_match is falsy

- name: Search
  ansible.builtin.import_tasks: call_info.yml
