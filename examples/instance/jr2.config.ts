import { defineConfig } from "@jr2/orchestrator";

// With Ansible, `process.env` is what jr2_env and jr2_env_file give.
export default defineConfig({
  name: "example",
  secrets: [
    { name: "ANTHROPIC_API_KEY", value: process.env.ANTHROPIC_API_KEY },
    { name: "CHAT_TOKEN", value: process.env.CHAT_TOKEN },
  ],
});
