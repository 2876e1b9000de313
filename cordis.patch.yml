- insert:
    - id: subagent-bridge
      name: subagent-bridge/dsh
