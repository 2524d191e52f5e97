---
- name: Summary
  hermes_ops.sessions.hermes_report:
    undo_playbook: "{{ playbook_dir }}/restore.yml"
  run_once: true # noqa: run-once[task]

- name: Fail the hosts that had a problem
  ansible.builtin.fail:
    msg: "{{ _hermes_problem.status }}: {{ _hermes_problem.reason }}"
  when: _hermes_problem | length > 0
