---
# hermes_maintain lists only what has to change.
- name: Set the crontab lines
  ansible.builtin.cron:
    name: "{{ item.name }}"
    user: "{{ item.user }}"
    state: "{{ item.state }}"
    job: "{{ item.job or omit }}"
    minute: "{{ item.minute }}"
    hour: "{{ item.hour }}"
    day: "{{ item.day }}"
    month: "{{ item.month }}"
    weekday: "{{ item.weekday }}"
  loop: "{{ hermes_maintenance_result.schedules | map(attribute='cron') | flatten }}"
  loop_control:
    label: "{{ item.user }}: {{ item.state }}"

- name: Set the systemd timers
  ansible.builtin.include_tasks: timer.yml
  loop: "{{ hermes_maintenance_result.schedules | map(attribute='units') | flatten }}"
  loop_control:
    loop_var: _hermes_maintenance_unit
    label: "{{ _hermes_maintenance_unit.timer }}"
