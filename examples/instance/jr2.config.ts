import { defineConfig } from "@jr2/orchestrator";

// The Orchestrator reads only the names from here. With Ansible, the values come from jr2_secrets.
export default defineConfig({
  secrets: [
    { name: "ANTHROPIC_API_KEY", value: process.env.ANTHROPIC_API_KEY },
    { name: "CHAT_TOKEN", value: process.env.CHAT_TOKEN },
  ],
});
