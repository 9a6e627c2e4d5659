"""streamer schema"""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer


class Document(StrEnum):
    config = "config"
    model = "model"


def schema(document: Annotated[Document, typer.Argument(help="The kind of file.")]) -> None:
    """Print the JSON Schema of a config or a model file, for an editor to complete and check keys."""
    print(json.dumps(_schema_of(document), indent=2))


def _schema_of(document: Document) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    from streamer.config import Config
    from streamer.engine.schema import ModelFile

    class ForEditors(GenerateJsonSchema):
        def str_schema(self, schema: Any) -> dict[str, Any]:
            # Sections read a bare number as text, as in `symbols: [1, 2]` or `devices: [101]`.
            return super().str_schema(schema) | {"type": ["string", "number"]}

        def field_title_should_be_set(self, schema: Any) -> bool:
            return False  # it would only repeat the key

    section = Config if document is Document.config else ModelFile
    keys = section.model_json_schema(schema_generator=ForEditors)
    return {"$schema": ForEditors.schema_dialect, **keys, "title": f"streamer {document}"}
