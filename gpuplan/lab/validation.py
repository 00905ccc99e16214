"""What the Validate button says of a cell that is short of full marks."""

from nbformat import NotebookNode
from nbgrader.validator import Validator

from gpuplan.student.notebooks import is_answer


class PlainValidator(Validator):
    """nbgrader says "Partial credit" of any code that ran and fell short, even if it scored 0."""

    def _extract_error(self, cell: NotebookNode) -> str:
        if is_answer(cell):
            return "This answer is still blank."
        shown = [
            output for output in cell.get("outputs", ()) if output.output_type == "display_data"
        ]
        feedback = "\n".join(output.data.get("text/plain", "") for output in shown)
        return feedback or super()._extract_error(cell)
