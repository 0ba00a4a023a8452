// Every spelling of one Repo has the same identity, which is what a git credential matches.
const SCHEMES = { https: ["https", ""], http: ["http", ""], ssh: ["ssh", "22"], "git+ssh": ["ssh", "22"], git: ["git", "9418"] };

export function repoIdentity(url: string): { scheme: string; identity: string } {
  if (/^(file:\/\/)?\//.test(url)) return { scheme: "local", identity: url.replace("file://", "") };
  const spelled = url.includes("://") ? url : url.replace(/^([^/:]+):/, "ssh://$1/");
  const parsed = URL.parse(spelled);
  const [scheme, usualPort] = SCHEMES[parsed?.protocol.slice(0, -1)] ?? [];
  const path = parsed?.pathname.split("/").filter(Boolean).join("/").replace(/\.git$/, "");
  if (!scheme || !parsed.hostname || !path) throw new Error(`"${url}" is not the url of a Repo`);
  const port = parsed.port && parsed.port !== usualPort ? `:${parsed.port}` : "";
  return { scheme, identity: `${parsed.hostname.toLowerCase()}${port}/${path}` };
}
