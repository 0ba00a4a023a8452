"""What some layers of an Instance would do, as a person reviews it."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from functools import partial

from ..._kube.apply.concealment import COVERING
from ..._kube.apply.outline import Outline
from ..._kube.objects import Object, annotations_of, dig
from ..images.catalog import wanted_images
from ..render.context import Context
from ..upstream import release
from .instance_plan import InstancePlan
from .layer_run import LayerRun, Work
from .layers import LAYERS


def outline_of(run: LayerRun, plan: InstancePlan, layers: Collection[str], work: Mapping[str, Work]) -> Outline:
    outline = Outline(
        changes=[*plan.changes_of(*layers), *plan.unwanted_of(*layers)],
        losses=plan.losses_of(*layers),
        other_work=plan.must_write(*layers) or plan.must_prune(*layers) or bool(plan.images.unbuilt),
        foreseeable=partial(_foreseeable, plan.context),
    )
    if any(LAYERS[name].needs_images for name in layers):
        outline.images = _builds(run, plan)
    if any(LAYERS[name].follows_workflows for name in layers):
        outline.facts += _settings_in_secrets(plan.context)
    # Check pods are no objects of the plan, and they hold the model keys.
    if of_pods := [COVERING.body(patch.patch) for patch in plan.context.settings.patches if patch.kind == "Pod"]:
        outline.facts.append(f"Check pods are patched with {json.dumps(of_pods, sort_keys=True)}")
    if run.request.assembly and any(LAYERS[name].needs_assembly for name in layers):
        outline.facts.append(f"The Assembly is {run.request.assembly['hash']}")
    for name in (name for name, found in work.items() if found is not Work.NONE):
        LAYERS[name].announce(run, plan, outline)
    return outline


def _settings_in_secrets(context: Context) -> list[str]:
    """An approval covers no value of a Secret, and these are no secret."""
    targets = {key: effector.targets for key, effector in context.placement.effectors.items()}
    authors = [(entry.match, entry.committer, entry.sign and vars(entry.sign)) for entry in context.settings.git]
    return [f"The Effects reach {json.dumps(targets)}", f"Commits are made as {json.dumps(authors, sort_keys=True)}"]


def _builds(run: LayerRun, plan: InstancePlan) -> list[str]:
    """A real run shows its plan before it asks the registry."""
    wanted, unbuilt = plan.context.settings.image_settings, plan.images.unbuilt
    if not (labels := {*unbuilt, *run.request.supplied.built}):
        return []
    platforms = plan.images.errands.platforms if wanted.platforms is None else wanted.platforms
    doubt = ", unless the registry has it" if unbuilt and wanted.registry else ""
    images = (image for image in wanted_images(wanted, platforms) if image.label in labels)
    return list(dict.fromkeys(f"{image.label} as {image.reference}{doubt}" for image in images))


def _foreseeable(context: Context, body: Object) -> Object:
    """Without the held CA, which each plan may draw afresh, and the users that only a build or a registry tells."""
    name, data = (body["kind"], body["metadata"]["name"]), dig(body, "data") or {}
    if name == ("ConfigMap", release.TRUST_CONFIG) and context.pki:
        ours = context.pki.ca.certificate_pem.decode()
        return {**body, "data": {key: text.replace(ours, "(the held CA)\n") for key, text in data.items()}}
    if name == ("ConfigMap", release.IMAGES_CONFIG) and "images.json" in data:
        return {**body, "data": {**data, "images.json": _with_given_users(context, data["images.json"])}}
    if images := annotations_of(body).get(release.IMAGES_ANNOTATION):
        annotations = {**annotations_of(body), release.IMAGES_ANNOTATION: _with_given_users(context, images)}
        return {**body, "metadata": {**body["metadata"], "annotations": annotations}}
    return body


def _with_given_users(context: Context, images: str) -> str:
    given = context.settings.image_settings.ready_made
    try:
        record = json.loads(images)
        users = {key: user for key, user in record["sandboxUser"].items() if dig(given, key, "user") is not None}
    except (ValueError, KeyError, TypeError, AttributeError):
        return images
    return release.pretty({**record, "sandboxUser": users})
