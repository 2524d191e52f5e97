---
- name: Install a timer
  when: _hermes_maintenance_unit.state == 'present'
  block:
    - name: Make the folder for user units
      ansible.builtin.file:
        path: "{{ _hermes_maintenance_unit.folder }}"
        state: directory
        mode: "0700"
      when: _hermes_maintenance_unit.scope == 'user'

    - name: Write the units
      ansible.builtin.copy:
        dest: "{{ item.path }}"
        content: "{{ item.content }}"
        mode: "0644"
      loop: "{{ _hermes_maintenance_unit.files }}"
      loop_control:
        label: "{{ item.path }}"

    - name: Enable and start the timer
      ansible.builtin.systemd_service:
        name: "{{ _hermes_maintenance_unit.timer }}"
        scope: "{{ _hermes_maintenance_unit.scope }}"
        daemon_reload: true
        enabled: true
        state: restarted
      register: _hermes_maintenance_timer
      when: not ansible_check_mode # the units are not there yet

- name: Remove a timer
  when: _hermes_maintenance_unit.state == 'absent'
  block:
    - name: Stop the timer
      ansible.builtin.systemd_service:
        name: "{{ _hermes_maintenance_unit.timer }}"
        scope: "{{ _hermes_maintenance_unit.scope }}"
        state: stopped
      when: _hermes_maintenance_unit.running

    - name: Remove the units
      ansible.builtin.file:
        path: "{{ item.path }}"
        state: absent
      loop: "{{ _hermes_maintenance_unit.files }}"
      loop_control:
        label: "{{ item.path }}"

    - name: Reload systemd
      ansible.builtin.systemd_service:
        scope: "{{ _hermes_maintenance_unit.scope }}"
        daemon_reload: true
      when: _hermes_maintenance_unit.running
