---
- name: Confirm that check mode left nothing behind
  hosts: all
  gather_facts: false
  tasks:
    - name: Look for anything but the stores
      ansible.builtin.find:
        paths: "{{ hermes_maintenance_homes }}"
        recurse: true
        excludes: [state.db]
      register: found
      failed_when: found.matched > 0
