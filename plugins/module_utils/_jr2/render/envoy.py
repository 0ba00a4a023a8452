"""The Custodian's Envoy bootstrap. It only routes: every decision about a secret is the Lua program's."""

from __future__ import annotations

import ipaddress
from typing import Any

from ..._kube.objects import Object
from ..inputs.hosts import Host
from ..upstream import release

_LUA = "envoy.filters.http.lua"
_DNS_CACHE = {"name": "tunnel", "dns_lookup_family": "V4_PREFERRED"}
_UPSTREAM_FAILURE = {
    "response_flag_filter": {"flags": ["UF", "URX", "UH", "UC", "DF", "DPE", "UMSDR", "UPE", "UR", "LR"]}
}
_FAILURE_DETAIL = "%RESPONSE_CODE_DETAILS% %UPSTREAM_TRANSPORT_FAILURE_REASON%"
_EVERYTHING = {"prefix": "/"}
# Loopback, link-local and cloud metadata addresses, which no tunnel may reach.
_GUARDED = (
    "127.0.0.0/8",
    "0.0.0.0/8",
    "169.254.0.0/16",
    "::1/128",
    "::/128",
    "fe80::/10",
    "fd00:ec2::254/128",
    "::ffff:127.0.0.0/104",
    "::ffff:0.0.0.0/104",
    "::ffff:169.254.0.0/112",
)
_CONTROL_ROUTES = (
    ("surface", "GET", "/agents/[^/]+/surface"),
    ("events", "POST", "/agents/[^/]+/events"),
    ("deliveries", "GET", "/agents/[^/]+/deliveries/[^/]+"),
    ("fetch", "POST", "/fetch"),
)


def bootstrap(namespace: str, targets: list[Host]) -> Object:
    orchestrator = Host(f"{release.ORCHESTRATOR}.{namespace}.svc", release.ORCHESTRATOR_PORT)
    listeners, clusters = [_control(orchestrator), _health()], [_orchestrator_cluster(orchestrator)]
    if targets:
        listeners += [_egress(targets), *map(_intercept, targets)]
        clusters += [cluster for target in targets for cluster in (_inward_cluster(target), _upstream_cluster(target))]
        clusters.append(_tunnel_cluster())
    limit = _extension(
        "envoy.resource_monitors.global_downstream_max_connections",
        "resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
        max_active_downstream_connections=4096,
    )
    return {
        "node": {"id": "jr2-custodian", "cluster": "jr2-custodian"},
        "bootstrap_extensions": [
            _extension("envoy.bootstrap.internal_listener", "bootstrap.internal_listener.v3.InternalListener")
        ],
        "static_resources": {"listeners": listeners, "clusters": clusters},
        "overload_manager": {"resource_monitors": [limit]},
    }


def _control(orchestrator: Host) -> Object:
    routes = []
    for name, method, path in _CONTROL_ROUTES:
        # A POST is repeated only if none of it was sent.
        retry = {
            "retry_on": f"{'reset' if method == 'GET' else 'reset-before-request'},connect-failure",
            "num_retries": 2,
        }
        route = {"cluster": "orchestrator", "timeout": "0s", "auto_host_rewrite": True, "retry_policy": retry}
        match = {"safe_regex": {"regex": path}, **_method(method)}
        routes.append({"name": name, "match": match, "route": route, **_role("control", route=name)})
    routes.append({"name": "deny", **_answer(_EVERYTHING, 404), **_role("deny")})
    # By this header the Harness tells no answer from the Orchestrator's own 502.
    header = {
        "header": {"key": "x-jr2-custodian", "value": "unreachable"},
        "append_action": "OVERWRITE_IF_EXISTS_OR_ADD",
    }
    body = {"error": "the Orchestrator did not answer", "detail": _FAILURE_DETAIL, "flags": "%RESPONSE_FLAGS%"}
    unreachable = {"filter": _UPSTREAM_FAILURE, "status_code": 502, "headers_to_add": [header]}
    manager = _manager(
        "control",
        orchestrator.authority,
        [_site("orchestrator", "*", routes)],
        local_reply_config={"mappers": [{**unreachable, "body_format_override": {"json_format": body}}]},
    )
    return {"name": "control", **_address("127.0.0.1", release.CONTROL_PORT), "filter_chains": [{"filters": [manager]}]}


def _health() -> Object:
    # 404 by itself, so that only a program that has loaded makes the pod ready.
    routes = [{**_answer({"path": "/healthz", **_method("GET")}, 404), **_role("health")}, _answer(_EVERYTHING, 404)]
    limit = _extension(
        "envoy.filters.network.connection_limit",
        "filters.network.connection_limit.v3.ConnectionLimit",
        stat_prefix="health",
        max_connections=16,
    )
    manager = _manager("health", "health", [_site("health", "*", routes)], timeouts=("5s", "5s"))
    return {
        "name": "health",
        **_address("0.0.0.0", release.HEALTH_PORT),
        "ignore_global_conn_limit": True,
        "filter_chains": [{"filters": [limit, manager]}],
    }


def _egress(targets: list[Host]) -> Object:
    def connecting(name: str, domain: str) -> Object:
        route = {
            "cluster": name,
            "timeout": "0s",
            "upgrade_configs": [{"upgrade_type": "CONNECT", "connect_config": {}}],
        }
        routes = [{"match": {"connect_matcher": {}}, "route": route}, _answer(_EVERYTHING, 405)]
        return _site(name, domain, [{**each, **_role("egress")} for each in routes])

    forbidden = {
        "status_code_filter": {"comparison": {"op": "EQ", "value": {"default_value": 403, "runtime_key": "jr2.guard"}}}
    }
    tunnelled = {"metadata_filter": {"matcher": _tagged("action", {"string_match": {"exact": "tunnel"}})}}
    guarded = {
        "filter": {"and_filter": {"filters": [forbidden, tunnelled]}},
        **_text("%REQ(:AUTHORITY)% resolves to a loopback, link-local or metadata address, which is never tunnelled"),
    }
    resolver = _extension(
        "envoy.filters.http.dynamic_forward_proxy",
        "filters.http.dynamic_forward_proxy.v3.FilterConfig",
        dns_cache_config=_DNS_CACHE,
        save_upstream_address=True,
    )
    manager = _manager(
        "egress",
        "%REQ(:AUTHORITY)%",
        [*(connecting(_inward(target), target.authority) for target in targets), connecting("tunnel", "*")],
        filters=(resolver, _guard()),
        upgrade_configs=[{"upgrade_type": "CONNECT"}],
        local_reply_config={"mappers": [guarded, _bad_gateway("%REQ(:AUTHORITY)%")]},
    )
    return {"name": "egress", **_address("127.0.0.1", release.EGRESS_PORT), "filter_chains": [{"filters": [manager]}]}


def _guard() -> Object:
    permissions = []
    for network in _GUARDED:
        prefix = {"address_prefix": network.partition("/")[0], "prefix_len": ipaddress.ip_network(network).prefixlen}
        kind = "rbac.matchers.upstream_ip_port.v3.UpstreamIpPortMatcher"
        permissions.append({"matcher": _extension("envoy.rbac.matchers.upstream_ip_port", kind, upstream_ip=prefix)})
    rules = {"action": "DENY", "policies": {"guard": {"permissions": permissions, "principals": [{"any": True}]}}}
    return _extension("envoy.filters.http.rbac", "filters.http.rbac.v3.RBAC", rules=rules)


def _intercept(target: Host) -> Object:
    files = f"{release.CUSTODIAN_FOLDER}/tls/{target.stem}"
    leaf = {"certificate_chain": {"filename": f"{files}.crt"}, "private_key": {"filename": f"{files}.key"}}
    tls = _tls("Downstream", common_tls_context={"alpn_protocols": ["http/1.1"], "tls_certificates": [leaf]})
    route = {"match": _EVERYTHING, "route": {"cluster": f"upstream-{target.stem}", "timeout": "0s"}}
    manager = _manager(
        _inward(target),
        target.authority,
        [_site(target.stem, "*", [{**route, **_role("intercept", target=target.authority)}])],
        path_with_escaped_slashes_action="REJECT_REQUEST",
        local_reply_config={"mappers": [_bad_gateway(target.authority)]},
    )
    return {"name": _inward(target), "internal_listener": {}, "filter_chains": [{**tls, "filters": [manager]}]}


def _manager(
    name: str,
    logged_target: str,
    sites: list[Object],
    timeouts: tuple[str, str] = ("60s", "3600s"),
    filters: tuple[Object, ...] = (),
    **overrides: Any,
) -> Object:
    headers_timeout, idle_timeout = timeouts
    script = {"filename": f"{release.CUSTODIAN_FOLDER}/config/custodian.lua"}
    settings = {
        "stat_prefix": name,
        "codec_type": "HTTP1",
        "server_header_transformation": "PASS_THROUGH",
        "generate_request_id": False,
        "skip_xff_append": True,
        "normalize_path": True,
        "merge_slashes": False,
        "path_with_escaped_slashes_action": "KEEP_UNCHANGED",
        "request_headers_timeout": headers_timeout,
        "stream_idle_timeout": idle_timeout,
        "common_http_protocol_options": {
            "idle_timeout": idle_timeout,
            "headers_with_underscores_action": "REJECT_REQUEST",
        },
        "access_log": [_access_log(logged_target)],
        "http_filters": [
            _extension(_LUA, "filters.http.lua.v3.Lua", default_source_code=script, clear_route_cache=False),
            *filters,
            _extension("envoy.filters.http.router", "filters.http.router.v3.Router", suppress_envoy_headers=True),
        ],
        "route_config": {
            "request_headers_to_remove": ["x-forwarded-proto", "x-forwarded-for", "x-request-id", "x-envoy-internal"],
            "response_headers_to_remove": ["x-envoy-upstream-service-time"],
            "virtual_hosts": sites,
        },
    }
    kind = "filters.network.http_connection_manager.v3.HttpConnectionManager"
    return _extension("envoy.filters.network.http_connection_manager", kind, **{**settings, **overrides})


def _access_log(target: str) -> Object:
    action, secret, reason = (f"{key}=%DYNAMIC_METADATA(jr2:{key})%" for key in ("action", "secret", "reason"))
    line = f"jr2.custodian {action} target={target} {secret} {reason} method=%REQ(:METHOD)% status=%RESPONSE_CODE%\n"
    log_format = {"text_format_source": {"inline_string": line}}
    return {
        **_extension("envoy.access_loggers.stdout", "access_loggers.stream.v3.StdoutAccessLog", log_format=log_format),
        "filter": {
            "metadata_filter": {"matcher": _tagged("log", {"bool_match": True}), "match_if_key_not_found": False}
        },
    }


def _orchestrator_cluster(orchestrator: Host) -> Object:
    kind = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
    options = {
        "@type": f"type.googleapis.com/{kind}",
        # Node closes an idle connection at 5 s.
        "common_http_protocol_options": {"idle_timeout": "4s"},
        "explicit_http_config": {"http_protocol_options": {}},
    }
    return {**_remote_cluster("orchestrator", orchestrator, "5s"), "typed_extension_protocol_options": {kind: options}}


def _inward_cluster(target: Host) -> Object:
    return _cluster(_inward(target), {"address": {"envoy_internal_address": {"server_listener_name": _inward(target)}}})


def _upstream_cluster(target: Host) -> Object:
    name = {"san_type": "IP_ADDRESS" if target.is_address else "DNS", "matcher": {"exact": target.name}}
    trust = {"trusted_ca": {"filename": f"{release.TRUST_MOUNT}/upstream.crt"}, "match_typed_subject_alt_names": [name]}
    sni = {} if target.is_address else {"sni": target.name}
    tls = _tls("Upstream", **sni, common_tls_context={"validation_context": trust})
    return {**_remote_cluster(f"upstream-{target.stem}", target, "30s"), **tls}


def _tunnel_cluster() -> Object:
    kind = "clusters.dynamic_forward_proxy.v3.ClusterConfig"
    proxy = _extension("envoy.clusters.dynamic_forward_proxy", kind, dns_cache_config=_DNS_CACHE)
    return {"name": "tunnel", "lb_policy": "CLUSTER_PROVIDED", "connect_timeout": "30s", "cluster_type": proxy}


def _remote_cluster(name: str, host: Host, connect_timeout: str) -> Object:
    return {
        **_cluster(name, _address(host.name, host.port)),
        "type": "STATIC" if host.is_address else "LOGICAL_DNS",
        "dns_lookup_family": "V4_PREFERRED",
        "connect_timeout": connect_timeout,
    }


def _cluster(name: str, endpoint: Object) -> Object:
    return {
        "name": name,
        "load_assignment": {"cluster_name": name, "endpoints": [{"lb_endpoints": [{"endpoint": endpoint}]}]},
    }


def _extension(name: str, kind: str, /, **config: Any) -> Object:
    return {"name": name, "typed_config": {"@type": f"type.googleapis.com/envoy.extensions.{kind}", **config}}


def _tls(side: str, **config: Any) -> Object:
    kind = f"transport_sockets.tls.v3.{side}TlsContext"
    return {"transport_socket": _extension("envoy.transport_sockets.tls", kind, **config)}


def _inward(target: Host) -> str:
    return f"intercept-{target.stem}"


def _address(host: str, port: int) -> Object:
    return {"address": {"socket_address": {"address": host, "port_value": port}}}


def _site(name: str, domain: str, routes: list[Object]) -> Object:
    return {"name": name, "domains": [domain], "routes": routes}


def _answer(match: Object, status: int) -> Object:
    return {"match": match, "direct_response": {"status": status}}


def _method(method: str) -> Object:
    return {"headers": [{"name": ":method", "string_match": {"exact": method}}]}


def _role(role: str, **details: str) -> Object:
    return {"metadata": {"filter_metadata": {_LUA: {"role": role, **details}}}}


def _tagged(key: str, value: Object) -> Object:
    return {"filter": "jr2", "path": [{"key": key}], "value": value}


def _text(sentence: str) -> Object:
    return {"body_format_override": {"text_format_source": {"inline_string": f"jr2 custodian: {sentence}\n"}}}


def _bad_gateway(target: str) -> Object:
    return {"filter": _UPSTREAM_FAILURE, "status_code": 502, **_text(f"{target} was not reached: {_FAILURE_DETAIL}")}
