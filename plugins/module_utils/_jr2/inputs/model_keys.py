"""The model providers that jr2 0.5.1 knows: the variables that hold their keys, and their hosts."""

from __future__ import annotations

from typing import NamedTuple


class Provider(NamedTuple):
    keys: tuple[str, ...]
    # Empty where it depends on the account or the region.
    host: str


PROVIDERS = {
    "amazon-bedrock": Provider(("AWS_BEARER_TOKEN_BEDROCK",), ""),
    "ant-ling": Provider(("ANT_LING_API_KEY",), "api.ant-ling.com"),
    "anthropic": Provider(("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_API_KEY"), "api.anthropic.com"),
    "azure": Provider(("AZURE_OPENAI_API_KEY",), ""),
    "baseten": Provider(("BASETEN_API_KEY",), "inference.baseten.co"),
    "cerebras": Provider(("CEREBRAS_API_KEY",), "api.cerebras.ai"),
    "cloudflare-ai-gateway": Provider(("CLOUDFLARE_API_KEY",), ""),
    "cloudflare-workers-ai": Provider(("CLOUDFLARE_API_KEY",), ""),
    "deepseek": Provider(("DEEPSEEK_API_KEY",), "api.deepseek.com"),
    "fireworks": Provider(("FIREWORKS_API_KEY",), "api.fireworks.ai"),
    "github-copilot": Provider(("COPILOT_GITHUB_TOKEN",), "api.individual.githubcopilot.com"),
    "google": Provider(("GEMINI_API_KEY",), "generativelanguage.googleapis.com"),
    "google-vertex": Provider(("GOOGLE_CLOUD_API_KEY",), ""),
    "groq": Provider(("GROQ_API_KEY",), "api.groq.com"),
    "huggingface": Provider(("HF_TOKEN",), "router.huggingface.co"),
    "kimi-coding": Provider(("KIMI_API_KEY",), "api.kimi.com"),
    "meta": Provider(("META_API_KEY",), "api.meta.ai"),
    "minimax": Provider(("MINIMAX_API_KEY",), "api.minimax.io"),
    "minimax-cn": Provider(("MINIMAX_CN_API_KEY",), "api.minimaxi.com"),
    "mistral": Provider(("MISTRAL_API_KEY",), "api.mistral.ai"),
    "moonshotai": Provider(("MOONSHOT_API_KEY",), ""),
    "moonshotai-cn": Provider(("MOONSHOT_API_KEY",), ""),
    "nvidia": Provider(("NVIDIA_API_KEY",), "integrate.api.nvidia.com"),
    "openai": Provider(("OPENAI_API_KEY",), "api.openai.com"),
    "opencode": Provider(("OPENCODE_API_KEY",), "opencode.ai"),
    "opencode-go": Provider(("OPENCODE_API_KEY",), "opencode.ai"),
    "openrouter": Provider(("OPENROUTER_API_KEY",), "openrouter.ai"),
    "qwen-token-plan": Provider(("QWEN_TOKEN_PLAN_API_KEY",), "token-plan.ap-southeast-1.maas.aliyuncs.com"),
    "qwen-token-plan-cn": Provider(("QWEN_TOKEN_PLAN_CN_API_KEY",), "token-plan.cn-beijing.maas.aliyuncs.com"),
    "qwen-token-plan-individual": Provider(("QWEN_TOKEN_PLAN_API_KEY",), "token-plan.ap-southeast-1.maas.aliyuncs.com"),
    "radius": Provider(("RADIUS_API_KEY",), "radius.pi.dev"),
    "together": Provider(("TOGETHER_API_KEY",), "api.together.ai"),
    "vercel-ai-gateway": Provider(("AI_GATEWAY_API_KEY",), "ai-gateway.vercel.sh"),
    "xai": Provider(("XAI_API_KEY",), "api.x.ai"),
    "xiaomi": Provider(("XIAOMI_API_KEY",), "api.xiaomimimo.com"),
    "xiaomi-token-plan-ams": Provider(("XIAOMI_TOKEN_PLAN_AMS_API_KEY",), "token-plan-ams.xiaomimimo.com"),
    "xiaomi-token-plan-cn": Provider(("XIAOMI_TOKEN_PLAN_CN_API_KEY",), "token-plan-cn.xiaomimimo.com"),
    "xiaomi-token-plan-sgp": Provider(("XIAOMI_TOKEN_PLAN_SGP_API_KEY",), "token-plan-sgp.xiaomimimo.com"),
    "zai": Provider(("ZAI_API_KEY",), "api.z.ai"),
    "zai-coding-cn": Provider(("ZAI_CODING_CN_API_KEY",), "open.bigmodel.cn"),
}
MODEL_KEYS = frozenset(key for provider in PROVIDERS.values() for key in provider.keys)


def providers_of_key(key: str) -> list[str]:
    return [name for name, provider in PROVIDERS.items() if key in provider.keys]


def provider_of_model(model: str) -> str:
    return model.partition("/")[0]
