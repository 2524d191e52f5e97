---
- name: Check the variables
  hermes_ops.sessions.hermes_begin:
  run_once: true # noqa: run-once[task]

# A host that failed here would take no further part, and with all hosts gone there would be no summary.
- name: Do the job, and put off any failure until after the summary
  when: not _hermes_halted
  ignore_unreachable: "{{ _hermes_job not in ['restore', 'repair', 'rebuild'] }}"
  block:
    - name: Call the role
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: "{{ _hermes_job }}"
        rolespec_validate: false # the module checks the same
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        _hermes_problem: {status: failed, reason: "{{ ansible_failed_result.msg | default('a task failed') }}"}
