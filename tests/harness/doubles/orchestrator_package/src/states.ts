// The state tree of a Machine or a Chart, flattened.
export type State = { id: string; config: Record<string, any>; above: State[] };

export function* statesOf(config: Record<string, any>, id: string = config.id, above: State[] = []): Generator<State> {
  const state = { id, config, above };
  yield state;
  for (const [key, child] of Object.entries<any>(config.states ?? {})) {
    yield* statesOf(child, `${id}.${key}`, [...above, state]);
  }
}

export const sourcesOf = ({ config }: State): any[] => [config.invoke ?? []].flat().map(({ src }) => src);

export const targetsOf = (transitions: any): string[] =>
  [transitions ?? []].flat().flatMap((each) => (typeof each === "string" ? each : (each.target ?? [])));
