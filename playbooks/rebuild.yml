---
- name: Choose the hosts
  ansible.builtin.import_playbook: _begin.yml

- name: Rebuild Hermes session stores
  hosts: "{{ groups['all'] | hermes_ops.sessions.target(ansible_inventory_sources, hermes_maintenance_hosts | default('all')) }}"
  gather_facts: false
  tasks:
    - name: Refuse to rebuild one machine on many
      ansible.builtin.fail:
        msg: Several hosts would be rebuilt from the same one. Name the new host with --limit.
      when: >-
        ansible_play_hosts_all | map('extract', hostvars) | map(attribute='hermes_maintenance_from_host', default='')
        | select | select('eq', hermes_maintenance_from_host | default('')) | list | length > 1

    - name: Rebuild
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: rebuild

    - name: Summarize
      hermes_ops.sessions.hermes_report:
      run_once: true # noqa: run-once[task]
