"""The owner's sign-in form: a plain page, since no Gradio asset is served before signing in."""

from markupsafe import Markup

from artsim.ui.credentials import OWNER_USERNAME
from artsim.ui.html import join_markup, render_tag

TOKEN_HINT = join_markup(
    [
        "Open the link that artsim printed when it started. The command ",
        render_tag("code", "artsim servers"),
        " prints it again. ",
    ]
)

_TEMPLATE = Markup("""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Sign in to artsim</title>
<style>
:root {{ color-scheme: light dark; background: light-dark(#faf8f4, #171513); }}
body {{ max-width: 26rem; margin: 12vh auto; padding: 0 1rem; font: 1rem/1.5 system-ui; }}
h1 {{ font: 600 1.7rem Georgia, serif; }}
input, button {{ display: block; box-sizing: border-box; width: 100%; margin: .3rem 0 1rem;
  padding: .5rem; font: inherit; }}
button {{ border: 0; border-radius: 4px; color: white; background: #075985; cursor: pointer; }}
[role=alert] {{ padding-left: .7rem; border-left: 3px solid #a6341b; }}
</style>
<h1>Sign in to artsim</h1>
<p>{hint}</p>
{alert}
<form method="post" action="login">
<input name="username" value="{username}" autocomplete="username" style="display: none">
<label>{label}
<input name="password" type="password" autocomplete="current-password" required autofocus></label>
<button>Sign in</button>
</form>
<p><a href="../">Go on as a visitor</a></p>
</html>""")


def render_sign_in_page(is_token: bool, error_message: str = "") -> str:
    password_hint = "The owner signs in with the password that this workbench was started with."
    return _TEMPLATE.format(
        hint=TOKEN_HINT + "Or paste the token from that link." if is_token else password_hint,
        alert=render_tag("p", error_message, role="alert") if error_message else "",
        username=OWNER_USERNAME,
        label="Token" if is_token else "Password",
    )
