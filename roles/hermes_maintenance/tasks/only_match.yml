---
- name: Refuse a filter that this job would ignore
  ansible.builtin.fail:
    msg: hermes_maintenance_words is for find.yml, and _older_than for export.yml. Use hermes_maintenance_match here.
  when: hermes_maintenance_words is truthy or hermes_maintenance_older_than is truthy
