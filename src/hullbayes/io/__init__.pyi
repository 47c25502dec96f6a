from .columns.roles import Selection as Selection
from .labelled import LabelledData as LabelledData
from .labelled import read_labelled as read_labelled
from .table import Conventions as Conventions
