---
- name: Back a host up beside a live Hermes, then lose its home
  hosts: web1
  gather_facts: false
  vars:
    home: "{{ hermes_maintenance_homes[0] }}"
  tasks:
    - name: Let Hermes write a memory, a skill and a cron job
      ansible.builtin.command: "{{ hermes_command }} chat -Q -q 'Learn about the narwhal'"
      changed_when: true

    - name: Copy the writer
      ansible.builtin.copy:
        src: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}/tests/benchmarks/appender.py"
        dest: ~/appender.py
        mode: "0600"

    - name: Let Hermes append until the file stop appears
      ansible.builtin.shell:
        cmd: |
          set -o pipefail
          until [ -e ~/stop ]; do sleep 0.2; done | {{ hermes_maintenance_python }} -I ~/appender.py {{ home }}/state.db >~/said
        executable: /bin/bash
      async: 300
      poll: 0
      changed_when: true

    - name: Wait for it
      ansible.builtin.wait_for: {path: ~/said, search_regex: ready}

    - name: Maintain, with a hold
      ansible.builtin.import_role:
        name: hermes_ops.sessions.hermes_maintenance
      vars:
        hermes_maintenance_retention: [{name: case, match: {ids: [held]}, hold: true}]

    - name: Erase a person
      hermes_ops.sessions.hermes_erase:
        homes: "{{ hermes_maintenance_homes }}"
        match: {user: ann}

    - name: Stop the writer
      ansible.builtin.file: {path: ~/stop, state: touch, mode: "0600"}

    - name: See that it lost nothing
      ansible.builtin.wait_for: {path: ~/said, search_regex: '"lost": 0', timeout: 60}

    - name: Wait until it has closed the store
      ansible.builtin.wait_for: {path: "{{ home }}/state.db-wal", state: absent, timeout: 60}

    - name: Send the last snapshot and prove it, as the manual says
      ansible.builtin.command:
        cmd: "{{ item }}"
        chdir: "{{ lookup('ansible.builtin.env', 'MOLECULE_PROJECT_DIRECTORY') }}"
      loop: "{{ commands_for_leaving }}"
      delegate_to: localhost
      changed_when: true

    - name: Keep the databases for comparison
      ansible.builtin.fetch:
        src: "{{ home }}/{{ item }}state.db"
        dest: "{{ expected_folder }}/{{ item }}state.db"
        flat: true
      loop: ["", profiles/work/]

    - name: Delete the home
      ansible.builtin.file: {path: "{{ home }}", state: absent}
