from .transformers import (
    SMOTE as SMOTE,
    ColumnSelector as ColumnSelector,
    Components as Components,
    HEOMImputer as HEOMImputer,
    chi_squared as chi_squared,
    f_test as f_test,
    mutual_information as mutual_information,
)
