"""List the steps of the talk. A step sets the controls, and never an answer."""

from posterior_pole.demo.alterations import Alterations

STEPS = {
    "Healthy": Alterations(),
    "Lesions": Alterations(lesions=0.2),
    "Blurred": Alterations(lesions=0.2, blur=1),
    "Cataract": Alterations(haze=1),
    "Dust": Alterations(dust=True),
    "Profile": Alterations(dust=True, profile=True),
}
