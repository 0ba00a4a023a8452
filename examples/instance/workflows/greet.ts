// An Agent writes a greeting, and an Effect posts it to a chat service.
import { agent, bearer, defineEvent, http, jr2Setup, secret } from "@jr2/orchestrator";
import { assign } from "xstate";
import { z } from "zod";

const greeting = z.object({ text: z.string() });

export const machine = jr2Setup({
  types: {} as { context: { text: string; fault?: string } },
  events: [defineEvent({ name: "send", description: "Post this greeting.", input: greeting })],
  actors: {
    // It needs no Workspace, so it runs in the Instance Harness.
    writer: agent({
      model: "anthropic/claude-sonnet-4-5",
      workspace: "none",
      instructions: "You write short, friendly messages.",
    }),
    // It runs in the Instance Effector, the only pod that gets CHAT_TOKEN.
    post: http({
      method: "POST",
      url: "https://chat.example.com/api/post",
      auth: bearer(secret("CHAT_TOKEN")),
      input: greeting,
      request: ({ text }) => ({ json: { text } }),
    }),
  },
}).createMachine({
  id: "greet",
  context: { text: "" },
  initial: "writing",
  states: {
    writing: {
      invoke: { src: "writer", input: { prompt: "Wish the team a good morning in one sentence." } },
      on: {
        send: { target: "posting", actions: assign({ text: ({ event }) => event.text }) },
        // jr2 sends this when the Turn cannot go on, and wants a route for it wherever an Agent is invoked.
        "agent.fault": { target: "unwritten", actions: assign({ fault: ({ event }) => event.reason }) },
      },
    },
    posting: {
      invoke: { src: "post", input: ({ context }) => ({ text: context.text }), onDone: "posted" },
    },
    posted: { type: "final" },
    unwritten: { type: "final" },
  },
});
