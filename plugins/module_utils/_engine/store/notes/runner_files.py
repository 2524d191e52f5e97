"""The files of an installed runner, in a home's maintenance folder."""

FORMAT = 1
RUNNER, POLICY, SCHEDULE, CREDENTIALS = "runner.pyz", "policy.json", "schedule.json", "credentials.json"
