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
  register: _hermes_maintenance_cron

- name: Set the systemd timers
  ansible.builtin.include_tasks: timer.yml
  loop: "{{ hermes_maintenance_result.schedules | map(attribute='units') | flatten }}"
  loop_control:
    loop_var: _hermes_maintenance_unit
    label: "{{ _hermes_maintenance_unit.timer }}"

# The playbooks ignore unreachable hosts until the report, so a schedule that was not set must be made a failure.
- name: Fail if the host went away meanwhile
  ansible.builtin.fail:
    msg: The host became unreachable while its schedule was being set. Run again.
  when: _hermes_maintenance_cron is unreachable or _hermes_maintenance_timer | default({}) is unreachable
