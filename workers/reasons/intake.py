"""What reading a report found. These are part of a Case, so rewording one reruns its issues."""

from workers.reasons.catalog import ReasonCatalog

_SEND = "Please post a script that does this."


class Missing(ReasonCatalog):
    """What a report lacks, and what to send instead."""

    NOTHING_TO_RUN = (
        "The report has no script, module or model to run. "
        "Please post a script that shows the problem, best one that builds its model in code."
    )
    TOO_MANY_LINKS = (
        "Only the first {count} links to files were read. "
        "Please put what the script needs in one zip."
    )
    NAMED_FILE_UNAVAILABLE = "Could not get {file} from {host}: {cause}. Please {remedy}."
    FILE_UNAVAILABLE = "Could not get the file from {host}: {cause}. Please {remedy}."
    DAMAGED_MODEL = (
        "{model} is damaged, cut short or not such a model. "
        "Please export it again and attach it in a zip, or build it in code."
    )
    WEIGHTS = (
        "{model} keeps its weights in {files}, which did not come with it. "
        "Please attach the model and its data together in one zip."
    )
    UNREADABLE_CODE = (
        "{file} is not readable as code, or is over {megabytes} MB. "
        "Please send a plain Python script."
    )
    FILES = (
        "The script opens {files}, which did not come with the report. "
        "Please attach {them} in a zip, or build the data in code."
    )

    PASS_ARGUMENTS = "The report does not give the arguments of {passes}. " + _SEND
    CHECK = "The report has a module, but no inputs and no check of the result. " + _SEND
    PARTS_OF_RELAY = "Parts of the Relay module were left out (`...`). " + _SEND
    RELAY_CONSTANTS = (
        "The Relay module was printed without its constants (`meta[...]`). "
        "Please print it with `mod.astext(show_meta_data=True)`."
    )
    CONSTANTS = (
        "The module was printed without its constants (`metadata`). "
        "Please print it with `mod.script(show_meta=True)`."
    )

    DEFINITIONS = "The code uses {names} but never defines {them}."
    PLACEHOLDERS = "The code has placeholders where parts were left out: {placeholders}."
    INVALID_PYTHON = "The code is not valid Python."
    INVALID_PYTHON_AT = "The code is not valid Python: {error} at {line}."
    NESTED_TOO_DEEPLY = "The code is not valid Python: it is nested too deeply."
    SEND_WHOLE_SCRIPT = "Please post a whole script that runs as it is."


class Repair(ReasonCatalog):
    """What was changed in the reporter's code so that it runs."""

    FROM_TRANSCRIPT = "Took the code from the transcript, without its prompts."
    FROM_DIFF = "Took the code from the diff."
    MAGICS = "Left out the notebook's `!` and `%` lines."
    INDENTATION = "Evened out the indentation."
    LINE_NUMBERS = "Removed the line numbers."
    JOINED = "Joined {count} pieces of code into one script."
    IMPORTS = "Added {imports}."
    MODULE = "Took `{name}` to be the pasted module."
    CALL = "Added a call of `{function}()`."
    STEPS = "Added the steps that the text gives."
    VARIABLE = "Changed `{name}` as the report says."
    PATH = "Changed the path {old} to {new}."
    RENAMED = "Used {file} as {name}, which the script opens."
    DOWNLOADED = "Downloaded {name} beforehand, in the script's place."
    ARGUMENTS = "Ran it with the arguments {arguments}."
    UP_TO_PLACEHOLDER = "Stopped the script where it has a placeholder."
    ONE_PART = "Left out the script's other cases, to run this one by itself."
    MODEL_GIVEN_TO_TVM = (
        "The script only builds a model, so added code that gives the model to TVM."
    )


class Described(ReasonCatalog):
    """A program, as the object of "Ran ..."."""

    REPORT = "the report"
    SCRIPT = "the script in the report"
    NAMED_SCRIPT = "the script {name}"
    CALLING = "{script}, calling `{function}()`"
    WITH_IR_CHECKS = "{script}, with checks that its IR is well formed and parses back to itself"
    DRIVER_COMPILES = "a driver around the pasted module that compiles it"
    DRIVER_APPLIES = "a driver around the pasted module that applies {passes}"
    DRIVER_APPLIES_AND_COMPILES = DRIVER_APPLIES + " and compiles it"
    MODEL = "a template that compiles and runs {model}"
    PASS_TWICE = "a template that applies `{name}` repeatedly and compares the results"
    INPUT_MUTATED = "a template that checks whether `{step}` changes its input"
    SHARED_MUTATED = "a template that checks whether `{step}` changes a module that shares nodes"
    REPEATED_NODES = "a template that looks for repeated nodes in the import of {model}"
    ONE_OPERATOR = "one `{operator}` node, built from the report's words"


class ReadInIR(ReasonCatalog):
    """What the pasted IR shows with nothing run."""

    REPEAT = "In the pasted IR, `{name}` repeats `{first}`: both are {call}."
