---
# A host that failed here would take no further part, and with all hosts gone there would be no summary.
- name: Do the job
  ignore_unreachable: true
  block:
    - name: Call the role
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
        tasks_from: "{{ _hermes_job }}"
  rescue:
    - name: Note the failure
      ansible.builtin.set_fact:
        _hermes_problem: {status: failed, reason: "{{ ansible_failed_result.msg | default('a task failed') }}"}
