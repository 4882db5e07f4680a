from .column_scores import (
    chi_squared as chi_squared,
    f_test as f_test,
    mutual_information as mutual_information,
)
from .components import Components as Components
from .imputer import HEOMImputer as HEOMImputer
from .selector import ColumnSelector as ColumnSelector
from .smote import SMOTE as SMOTE
