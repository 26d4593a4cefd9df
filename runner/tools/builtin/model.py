"""`ask_model`."""

from typing import Any

from runner.common.copied_masks import has_copied_mask, masks_added
from runner.common.errors import InputError, PermanentError, RetryAfter, ToolError
from runner.common.masking import MASK, Secrets
from runner.common.settings import Settings
from runner.llm import Message, ModelError, OpenAICompatibleModel, Usage
from runner.llm.final_answer import check_schema, read_answer
from runner.tools.context import ToolContext


def ask_model(
    settings: Settings,
    prompt: str,
    schema: dict[str, Any] | None = None,
    system: str | None = None,
    *,
    ctx: ToolContext,
) -> Any:
    """Ask a language model one question, and return its answer.

    Args:
        prompt: The question, with all that is needed to answer it.
        schema: A JSON Schema that the answer must fit. Without one, the answer is text.
        system: Standing instructions for the model.
    """
    secrets = Secrets()
    messages = [Message(role="system", content=secrets.mask(system))] if system else []
    messages.append(Message(role="user", content=secrets.mask(prompt)))
    try:
        if schema is not None:
            check_schema(schema, "schema")
        with OpenAICompatibleModel() as model:
            reply = model.complete(messages, schema=secrets.mask_value(schema), stop=ctx.stop)
    except InputError as error:
        raise PermanentError(str(error)) from None
    except ModelError as error:
        if error.retry_after is not None and not error.permanent:
            raise RetryAfter(error.retry_after, str(error)) from None
        raise (PermanentError if error.permanent else ToolError)(str(error)) from None
    usage = reply.usage or Usage()
    ctx.on_model_call(usage.input_tokens, usage.output_tokens)
    answer = read_answer(reply, schema)
    if answer.fault:
        raise ToolError(f"the model's answer {answer.fault}")
    shown = [message.content for message in messages]
    if has_copied_mask(answer.output, masks_added([*filter(None, [system]), prompt], shown)):
        raise PermanentError(
            f"the prompt holds a secret, which the model saw as {MASK}, and its answer has that "
            "mask in place of the real text. Keep such data out of the prompt"
        )
    return answer.output
