serve: lead
agents:
  lead:
    model: anthropic/claude-sonnet-5-6
    description: Plans and delegates.
    delegates: [scout]
    max_result_images: 8
  scout:
    model: openai/gpt-6-sol
    description: Drives the browser.
    instructions: Take a screenshot of what you find.
    limits:
      max_turns: 20
    mcp:
      - command: [playwright-mcp, --headless]
